#pragma once

#include "kernels/backend/atomics.hpp"
#include "kernels/pairs/tree.hpp"
#include "kernels/pairs/tree_keys.hpp"

// The passes that put a tree's bodies in order, and cut them into leaves and groups.

namespace gpusim::tree_cuts {

/// The words of a tree's counts.
enum Count { kBodies, kLeaves, kGroups, kNonFinite, kCounts };

struct MakeKey {
  BodyReader bodies;
  Region region;
  float box;
  int idle_bits;
  std::uint64_t* keys;
  std::uint32_t* indices;
  std::uint32_t* counts;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Vec3 at = bodies.position(index);
    if (!region.has_source(at)) return;
    const std::int64_t place = region.is_everywhere() ? index : take_ticket(counts, kBodies);
    const std::uint64_t key = tree_key(at, box);
    keys[place] = key == kKeyOfNonFinite ? key : key >> idle_bits << idle_bits;
    indices[place] = static_cast<std::uint32_t>(index);
  }
};

/// Puts bodies with equal keys in the order of the input, which no layout or rank has touched.
struct BreakTies {
  BodyReader bodies;
  GlobalIndices global_indices;
  const std::uint64_t* keys;
  const std::uint32_t* indices;
  std::int64_t count;
  std::uint32_t* ordered;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const auto global_index = [&](std::int64_t at) {
      return global_indices[bodies.row(indices[at])];
    };
    const std::uint64_t key = keys[place];
    std::int64_t to = place;
    if (key != kKeyOfNonFinite) {
      for (std::int64_t at = place - 1; at >= 0 && keys[at] == key; --at)
        to -= global_index(at) > global_index(place) ? 1 : 0;
      for (std::int64_t at = place + 1; at < count && keys[at] == key; ++at)
        to += global_index(at) < global_index(place) ? 1 : 0;
    }
    ordered[to] = indices[place];
  }
};

/// Marks the places that start a leaf or a group: the largest cells that are small enough.
struct MarkCuts {
  const std::uint64_t* keys;
  std::int64_t count;
  int group_size;
  bool evenly;
  std::uint32_t* starts_leaf;
  std::uint32_t* starts_group;

  GPUSIM_HD void operator()(std::int64_t place) const {
    if (place == 0 || place == count) {
      starts_leaf[place] = starts_group[place] = 1;
      return;
    }
    // The smallest cell that holds both this body and the one before it.
    const int bits = shared_bits(keys, place - 1, place);
    int before = 1;
    for (int step = kGroupSize / 2; step > 0; step /= 2) {
      const std::int64_t other = place - before - step;
      if (other >= 0 && shared_bits(keys, other, place) >= bits) before += step;
    }
    const auto holds_more_than = [&](int size) {
      const std::int64_t last = place - before + size;
      return last <= place || (last < count && shared_bits(keys, place - 1, last) >= bits);
    };
    starts_leaf[place] = evenly ? place % kLeafSize == 0 : holds_more_than(kLeafSize);
    starts_group[place] =
        bits < kQuarterBits || (evenly ? place % kGroupSize == 0 : holds_more_than(group_size));
  }
};

/// Lists the marked places up to the capacity, from the sums of the marks before each.
struct ListCuts {
  const std::uint64_t* keys;
  const std::uint32_t* leaves_before;
  const std::uint32_t* groups_before;
  std::int64_t count;
  std::int64_t capacity;
  std::uint32_t* leaves;
  std::uint32_t* groups;
  std::uint32_t* counts;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const auto list = [&](const std::uint32_t* before, std::uint32_t* cuts) {
      if ((place == count || before[place + 1] != before[place]) && before[place] < capacity)
        cuts[before[place]] = static_cast<std::uint32_t>(place);
    };
    list(leaves_before, leaves);
    list(groups_before, groups);
    if (place < count) return;
    counts[kLeaves] = leaves_before[count];
    counts[kGroups] = groups_before[count];
    counts[kNonFinite] = keys[count - 1] == kKeyOfNonFinite ? 1 : 0;
  }
};

/// All that the nodes need of the keys, whose memory they take.
struct FindKinship {
  const std::uint64_t* keys;
  const std::uint32_t* leaves;
  std::uint8_t* kinships;

  GPUSIM_HD void operator()(std::int64_t gap) const {
    kinships[gap] = static_cast<std::uint8_t>(shared_bits(keys, leaves[gap], leaves[gap + 1]));
  }
};

}  // namespace gpusim::tree_cuts
