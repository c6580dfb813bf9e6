#pragma once

#include <cstdint>
#include <vector>

#include "layouts/particle.hpp"

namespace gpusim {

/// The groups of one slab that may be halos or parts of halos. They were linked with the *ghosts*,
/// the particles of the band after the slab, which are not members.
struct SlabGroups {
  std::vector<std::uint32_t> starts{0};  ///< Of each group's members, and then their count.
  std::vector<std::uint32_t> roots;      ///< They ascend with the groups' first cells.
  std::vector<Row> members;              ///< Ascending within a group.

  /// The group of each particle in the slab's first band, and of each ghost, in the order of their
  /// cells. So one slab's ghosts match the next one's first band, item by item.
  std::vector<std::uint32_t> of_first_band, of_ghosts;
};

/// The `starts` and `members` of the whole box, as if it had been one slab: longest first, and
/// equal ones by their first cells.
SlabGroups join_slabs(const std::vector<SlabGroups>& slabs, std::int64_t min_members);

}  // namespace gpusim
