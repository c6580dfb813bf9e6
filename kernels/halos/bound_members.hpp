#pragma once

#include <cstdint>
#include <vector>

#include "kernels/halos/core_tracers.hpp"

namespace gpusim {

/// Means by mass over a subhalo's members, in internal units. Velocities are about their mean, and
/// include the Hubble flow.
struct MemberMoments {
  Vec3 offset;  ///< Of the centre of mass, from the subhalo's position.
  Vec3 angular_momentum;
  float square_speed;
  float shape[6];  ///< xx, yy, zz, xy, yz, zx. Its eigenvalues are as the squares of the axes.
  std::uint64_t core[kCoreSize];  ///< Global indices. A smaller subhalo repeats its members.
  std::uint64_t first_listed;     ///< In BoundMembers::lists.
};

/// What is wanted of the subhalos' members, besides their moments.
struct MemberSpec {
  bool with_shapes = true;
  bool with_lists = false;
  const CoreTracers* tracers = nullptr;  ///< Of earlier subhalos, which are to find their hosts.
};

/// Of subhalos in the order in which they were found.
struct BoundMembers {
  std::vector<MemberMoments> moments;
  std::vector<std::uint64_t> lists;  ///< Global indices, each subhalo's most bound first.
};

}  // namespace gpusim
