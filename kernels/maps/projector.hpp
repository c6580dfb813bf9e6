#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backend/mpi/ranks.hpp"
#include "kernels/backend/scratch.hpp"
#include "kernels/maps/picture_frame.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mass_shares.hpp"

namespace gpusim {

/// Projects the mass along z, and blurs it where particles are too few to show more than noise.
class Projector {
 public:
  struct Spec {
    int size = 0;  ///< Pixels along a side.
    bool periodic = true;
    MassSource masses;
    float mean_fixed_mass = 0;  ///< Of a particle.
    Ranks ranks{};              ///< A picture has the particles of all, and is collective.
  };

  /// A pixel's level is kLevelsPerOctave * log2(its fixed-point mass), or 0 if that is under 1.
  using Level = std::uint16_t;
  static constexpr int kLevelsPerOctave = 1024;

  /// `scratch` holds scratch_bytes(), and others may use it between pictures.
  Projector(Device& device, const Spec& spec, Scratch scratch)
      : device_(&device), spec_(spec), arrays_(scratch, spec.size) {}

  static std::uint64_t scratch_bytes(int size) { return Scratch::bytes_for<Arrays>(size); }

  /// Rows from the top, so that x runs to the right and y up. Waits for the device.
  [[nodiscard]] std::vector<Level> project(const ParticleStore& particles,
                                           const PictureFrame& frame) const;

 private:
  struct Arrays {
    std::uint64_t* fixed_mass;
    float* kept;
    float* spreading;
    float* half_blurred;
    Level* levels;

    Arrays(Scratch& scratch, std::int64_t size);
  };

  Device* device_;
  Spec spec_;
  Arrays arrays_;
};

}  // namespace gpusim
