#pragma once

#include "kernels/halos/halo_finder.hpp"

namespace gpusim {

/// Joins groups of friends across the slabs, and brings each one that may be a halo, whole, to the
/// first rank that has a part of it. Returns this rank's, in the order of their global indices and
/// with the source's velocities, for find_groups() to search as if they were all. It is collective.
ParticleStore gather_whole_groups(const Problem& whole, const GroupSpec& spec,
                                  const ReadoutSource& source);

/// For each of a rank's particles, while under half of them are in halos.
inline constexpr int kWholeGroupsBytes = 56;

}  // namespace gpusim
