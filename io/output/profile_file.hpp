#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "io/universe.hpp"

// All in the run's units. docs/discs.md defines the quantities. A mean over no particles is NaN.

namespace gpusim {

/// A spherical shell and a cylindrical ring, between the same two radii.
struct ProfileBin {
  double radius = 0, inner = 0, outer = 0;

  std::int64_t count = 0;
  double enclosed_mass = 0, density = 0, circular_velocity = 0;
  double sigma_radial = 0, sigma_tangential = 0;

  std::int64_t ring_count = 0;
  double surface_density = 0, height = 0, rotation = 0;
  double sigma_r = 0, sigma_phi = 0, sigma_z = 0;
  double a2 = 0, a2_phase = 0;
};

struct Bar {
  double aperture = 0, strength = 0, phase = 0, pattern_speed = 0;
};

struct TypeProfile {
  int type = 0;
  std::vector<ProfileBin> bins{};
  Bar bar{};
};

struct Profiles {
  double time = 0;
  std::array<double, 3> centre{};
  std::array<double, 3> axis{0, 0, 1};  ///< Of the rings.
  std::vector<TypeProfile> types{};
  std::optional<std::size_t> disc{};  ///< Its index among the types.
};

void write_profiles(const std::filesystem::path& file, const Profiles& profiles,
                    const Universe& universe);

}  // namespace gpusim
