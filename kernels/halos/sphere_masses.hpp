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

  SphereMasses(const ParticleStore& particles, const Problem& whole);

  /// An upper bound: one byte a particle covers the cells and the searches.
  static std::uint64_t bytes_for(std::int64_t count) { return count * (sizeof(Body) + 1); }

  /// The mass in each sphere. Where the density crosses a threshold more than once, it is that at
  /// any of the crossings. All ranks must give the same arguments.
  [[nodiscard]] std::vector<ForEach> find(const std::vector<Centre>& centres,
                                          const ForEach& densities) const;

 private:
  Device* device_;
  Ranks ranks_;
  float subunits_;  ///< The bodies' masses and the sums count in these.
  MeshGeometry cells_;
  Buffer<std::uint32_t> ends_;  ///< Of each cell's bodies, after a 0.
  Buffer<Body> bodies_;
};

}  // namespace gpusim
