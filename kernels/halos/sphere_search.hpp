#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/halos/body_boxes.hpp"

// The bisection for a halo's radii, and the sums of mass that it asks for.

namespace gpusim {

inline constexpr int kSpheres = 4;

GPUSIM_HD bool is_denser(std::uint64_t fixed_mass, double radius, double density) {
  return static_cast<double>(fixed_mass) > 4 * M_PI / 3 * radius * radius * radius * density;
}

enum class SphereTrial { outer, middle, inner };

/// The search for one halo's radii. Each lies between `inner`, which is denser than its threshold,
/// and `outer`.
struct Bisection {
  Vec3 centre;
  float inner[kSpheres], outer[kSpheres];
  std::uint64_t least[kSpheres], most[kSpheres];  ///< Bounds on the fixed-point mass at either.

  [[nodiscard]] GPUSIM_HD float radius(int sphere, SphereTrial trial) const {
    if (trial == SphereTrial::middle) return (inner[sphere] + outer[sphere]) / 2;
    return trial == SphereTrial::outer ? outer[sphere] : inner[sphere];
  }

  /// Whether the bounds leave it open on which side of the threshold the middle lies.
  [[nodiscard]] GPUSIM_HD bool needs_sum(int sphere, double density) const {
    const float middle = radius(sphere, SphereTrial::middle);
    return !is_denser(least[sphere], middle, density) && is_denser(most[sphere], middle, density);
  }
};

/// Which spheres to sum.
struct SphereQuery {
  MeshGeometry mesh;          ///< Gives the period.
  std::uint64_t common_mass;  ///< Zero unless every body has it.
  const Bisection* searches;
  std::int64_t halos;
  SphereTrial trial;
  bool stops_if_denser;  ///< A sum then ends once it shows that the sphere is too dense.
  std::array<double, kSpheres> densities;
  std::uint64_t* sums;  ///< For each sphere of each halo.
};

/// Adds the masses of a slab's bodies to the query's sums.
void sum_in_spheres(Device& device, const BodyBoxes& slab, const SphereQuery& query);

}  // namespace gpusim
