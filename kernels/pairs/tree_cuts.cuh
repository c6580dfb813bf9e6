#pragma once

#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/tree.hpp"
#include "kernels/pairs/tree_keys.hpp"

// The passes that put a tree's bodies in order, and cut them into leaves.

namespace gpusim::tree_cuts {

/// The words of a tree's counts.
enum Count { kBodies, kLeaves, kNonFinite, kGroups, kCounts };

struct MakeKey {
  BodyReader bodies;
  Region region;
  float box;
  int idle_bits;
  bool sorts_rows;  ///< Or else the bodies' indices.
  std::uint64_t* keys;
  std::uint32_t* indices;

  [[nodiscard]] GPUSIM_HD bool keeps(std::int64_t index) const {
    return region.has_source(bodies.position(index));
  }
  GPUSIM_HD void operator()(std::int64_t index) const { store(index, index); }

  GPUSIM_HD void store(std::int64_t place, std::int64_t index) const {
    const std::uint64_t key = tree_key(bodies.position(index), box);
    keys[place] = key == kKeyOfNonFinite ? key : key >> idle_bits << idle_bits;
    indices[place] = sorts_rows ? bodies.row(index) : static_cast<std::uint32_t>(index);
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

/// The places whose leaves one thread lists. Their marks are the bits of a word.
inline constexpr int kCutSpan = 32;

/// Marks the places that start a leaf: the largest cells that are small enough, and no wider than a
/// group may be.
struct MarkCuts {
  const std::uint64_t* keys;
  std::int64_t count;
  bool evenly;
  std::uint32_t* marks;
  std::uint32_t* leaves_before;  ///< Until they are summed, those of each span.

  [[nodiscard]] GPUSIM_HD bool starts_leaf(std::int64_t place) const {
    if (place == 0 || place >= count) return place <= count;
    // The smallest cell that holds both this body and the one before it.
    const int bits = shared_bits(keys, place - 1, place);
    if (bits < kQuarterBits || evenly) return bits < kQuarterBits || place % kLeafSize == 0;
    int before = 1;
    for (int step = kLeafSize / 2; step > 0; step /= 2) {
      const std::int64_t other = place - before - step;
      if (other >= 0 && shared_bits(keys, other, place) >= bits) before += step;
    }
    const std::int64_t last = place - before + kLeafSize;
    return last <= place || (last < count && shared_bits(keys, place - 1, last) >= bits);
  }

  /// For all places of the spans.
  GPUSIM_HD void operator()(std::int64_t place) const {
#ifdef __CUDA_ARCH__
    const std::uint32_t word = __ballot_sync(kWholeWarp, starts_leaf(place));
    if (place % kCutSpan != 0) return;
    leaves_before[place / kCutSpan] = __popc(word);
#else
    if (place % kCutSpan != 0) return;
    std::uint32_t word = 0;
    for (int i = 0; i < kCutSpan; ++i) word |= (starts_leaf(place + i) ? 1U : 0U) << i;
    leaves_before[place / kCutSpan] = __builtin_popcount(word);
#endif
    marks[place / kCutSpan] = word;
  }
};

/// Lists a span's marked places, up to the capacity. The last of all is the count.
struct ListCuts {
  const std::uint64_t* keys;
  const std::uint32_t* marks;
  const std::uint32_t* leaves_before;
  std::int64_t count;
  std::int64_t capacity;
  std::uint32_t* leaves;
  std::uint32_t* counts;

  GPUSIM_HD void operator()(std::int64_t span) const {
    std::uint32_t leaf = leaves_before[span];
    for (std::uint32_t word = marks[span]; word != 0; word &= word - 1, ++leaf) {
      const int lowest = 63 - leading_zeros(word & (0 - word));
      if (leaf < capacity) leaves[leaf] = static_cast<std::uint32_t>(span * kCutSpan + lowest);
    }
    if (span < count / kCutSpan) return;
    counts[kLeaves] = leaf - 1;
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
