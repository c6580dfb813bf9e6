#pragma once

#include "kernels/halos/halo_finder.hpp"

namespace gpusim {

struct GroupsOfCopies {
  FoundHalos halos;                    ///< Without members. The starts are modulo 2^32.
  std::vector<std::uint64_t> members;  ///< Their global indices, if they were asked for.
};

/// As find_groups(), for more particles than that can number. Their masses must be equal. It copies
/// one slab at a time into floats, and keeps the groups that begin there. Throws if a group is
/// longer than any slab can be.
GroupsOfCopies find_groups_in_copies(Device& device, const GroupSpec& spec,
                                     const ReadoutSource& source, bool with_members);

/// For each particle of a slab.
inline constexpr std::int64_t kCopiedSlabBytes = 37 + kLinkingBytes;

}  // namespace gpusim
