#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// Finds the spheres about some centres whose mean density is a threshold. They count every
/// particle, on whichever rank it is. All is in internal units and fixed-point mass.
class SphereMasses {
 public:
  static constexpr int kSpheres = 4;
  using ForEach = std::array<double, kSpheres>;

  struct Centre {
    Vec3 position;
    float radius;  ///< Within which to look first.
  };

  /// Around some bodies.
  struct Box {
    Vec3 low, high;
    std::uint64_t fixed_mass;
  };

  SphereMasses(const ParticleStore& particles, const Problem& whole);

  /// An upper bound, which the sort reaches. The boxes and the searches come after it.
  static std::uint64_t bytes_for(std::int64_t count) {
    return count * (sizeof(Body) + 2 * sizeof(std::uint32_t) + 1);
  }

  /// The mass in each sphere. Where the density crosses a threshold more than once, it is that at
  /// any of the crossings. All ranks must give the same arguments.
  [[nodiscard]] std::vector<ForEach> find(const std::vector<Centre>& centres,
                                          const ForEach& densities) const;

 private:
  Device* device_;
  Ranks ranks_;
  float subunits_;     ///< The bodies' masses and the sums count in these.
  MeshGeometry mesh_;  ///< Gives the period.
  Buffer<Body> bodies_;
  Buffer<Box> boxes_;
};

}  // namespace gpusim
