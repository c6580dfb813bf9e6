#pragma once

#include "kernels/backend/atomics.hpp"
#include "kernels/maps/local_pixels.hpp"
#include "kernels/physics/light_shares.hpp"

namespace gpusim {

/// The ways in which a bunch's crossings reach the maps, on either device.
struct AddToMaps {
  ConeCrossings::Finder finder;
  ConePass pass;
  MassSource masses;
  std::int64_t count;
  int window_words;  ///< A window holds fewer.

  [[nodiscard]] GPUSIM_HD BunchDrift drift(std::int64_t slot, const Vec3& anchor) const {
    return pass.drift(finder.particles.position(slot),
                      finder.displacement_of(finder.particles.velocity(slot)), anchor);
  }

  /// `boxes` are those of the bunch's anchor.
  GPUSIM_HD void add_exactly(std::int64_t slot, const Vec3& anchor, const Vec3& boxes) const {
    const ConeMaps& maps = pass.maps;
    const Vec3 wraps = pass.wraps(finder.particles.position(slot), anchor);
    finder.in_copy(boxes - wraps, slot, [&](const Crossing& crossing) {
      const int shell = maps.within_sweep(maps.shell_at(crossing.distance));
      if (!maps.fills(shell)) return;
      const float mass = masses.of(finder.particles, slot);
      const std::uint64_t fixed_mass = mass < kLightMass
                                           ? whole_units(mass, Dither(crossing.position))
                                           : static_cast<std::uint64_t>(mass);
      atomic_add(maps.pixels[maps.index(shell, healpix::pixel_of(maps.nside, crossing.position))],
                 fixed_mass);
    });
  }

  [[nodiscard]] GPUSIM_HD bool counts_in(const PixelWindow& window) const {
    return masses.common >= kLightMass && window.words < window_words;
  }

  GPUSIM_HD void add(const PixelWindow& window, std::uint32_t word, std::uint64_t mass) const {
    window.at(word, pass.maps,
              [&](std::uint32_t index) { atomic_add(pass.maps.pixels[index], mass); });
  }

  /// Returns false for a light particle, whose rounding needs the Finder's position.
  [[nodiscard]] GPUSIM_HD bool add_one(const PixelWindow& window, std::uint32_t word,
                                       std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    if (mass >= kLightMass) add(window, word, static_cast<std::uint64_t>(mass));
    return mass >= kLightMass;
  }
};

}  // namespace gpusim
