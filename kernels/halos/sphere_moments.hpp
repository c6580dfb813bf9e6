#pragma once

#include <cstdint>
#include <vector>

#include "kernels/halos/link_filter.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// A halo's sphere, in internal units and fixed-point mass. One without a radius is left out.
struct HaloSphere {
  Vec3 centre;
  float radius;
  Vec3 velocity;  ///< About that of its contents,
  float speed;    ///< and about their spread.
  float fixed_mass;
  float member_mass;  ///< Of one of its halo's members.
  float inner_edge;   ///< Of its profile, in radii.
  /// A lighter particle is drawn with the probability of its mass over this, and then weighs this.
  float least_weight;
};

/// Sums by mass over all that lies in a sphere, in fixed point. The units are the sphere's own.
struct SphereSums {
  static constexpr double kUnit = 0x1p36;
  /// The first reaches to the inner edge, and the others go from there in equal steps of ln r.
  static constexpr int kBins = 16;

  std::uint64_t profile[kBins];
  std::uint64_t offset[3], velocity[3], angular_momentum[3];  ///< Signed.
  std::uint64_t heavy;  ///< Of particles that do not link, and are heavier than a member.
};

/// Over the particles of all ranks, which must give the same spheres. It takes no memory for each
/// particle.
std::vector<SphereSums> sum_spheres(Device& device, const ReadoutSource& source,
                                    const Problem& whole, const LinkFilter& filter,
                                    const std::vector<HaloSphere>& spheres);

}  // namespace gpusim
