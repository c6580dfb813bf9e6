#pragma once

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/node_moments.cuh"

#ifdef __CUDACC__
#include "kernels/backend/occupancy.cuh"
#endif

// The nodes are built from the leaves up, as in Apetrei (2014). A range of leaves joins the
// neighbour with which it shares more bits. The two meet at the gap between them: the first to
// arrive leaves its far end there, and the second makes the parent.

namespace gpusim {

/// In the Arrival of the root, which has no sibling.
inline constexpr std::uint32_t kNoGap = ~std::uint32_t{0};

/// It also finds the groups: the largest nodes that are small enough, if they have a target. Those
/// go to list(their range).
template <bool kExtended>
struct BuildNodes {
  MomentFinder<kExtended> moments;
  const std::uint8_t* kinships;
  const std::uint32_t* leaves;
  std::uint32_t last_leaf;
  std::uint32_t* meetings;      ///< At each gap: 1 + the far end of the first to arrive, or 0.
  std::uint8_t* targets_below;  ///< By node; kNoGroup for one that is too large.
  int group_size;
  TargetGroup* groups;
  std::uint32_t* group_count;

  static constexpr int kNoGroup = 255;

  template <class List>
  [[nodiscard]] GPUSIM_HD Arrival make_leaf(std::uint32_t leaf, List list) const {
    const Destination to = destination({leaf, leaf});
    const std::uint32_t first = leaves[leaf], count = leaves[leaf + 1] - first;
    int targets = 0;
    GPUSIM_UNROLL
    for (std::uint32_t i = 0; i < kLeafSize; ++i)
      targets += i < count && moments.tree.is_target(first + i) ? 1 : 0;
    moments.store(to.node, moments.of_leaf(first, first + count), first, count);
    return finish(to, {leaf, leaf}, targets, list);
  }

  /// Of the two nodes that have met at `gap`.
  template <class List>
  [[nodiscard]] GPUSIM_HD Arrival make_parent(const LeafRange& range, std::uint32_t gap,
                                              List list) const {
    const std::uint32_t first = first_child(gap);
    const NodeMoments a = moments.load(first), b = moments.load(first + 1);
    const int lower = targets_below[first], upper = targets_below[first + 1];
    const std::uint32_t bodies = leaves[range.right + 1] - leaves[range.left];
    const int kinship = kinships[gap];
    const Destination to = destination(range);
    moments.store(to.node, moments.joined(a, b), first, 0);
    if (lower + upper <= group_size && kinship >= kQuarterBits && bodies <= kMostBodiesInGroup)
      return finish(to, range, lower + upper, list);
    if (is_group(lower)) list(LeafRange{range.left, gap});
    if (is_group(upper)) list(LeafRange{gap + 1, range.right});
    return finish(to, range, kNoGroup, list);
  }

  GPUSIM_HD void store_group(std::uint32_t index, const LeafRange& range) const {
    groups[index] = {leaves[range.left], leaves[range.right + 1]};
  }

  /// Makes parents for as long as it is the second to arrive.
  GPUSIM_HD void climb(Arrival at) const {
    while (at.gap != kNoGap) {
      const std::uint32_t met = atomic_hand_over(meetings[at.gap], 1 + at.far_end);
      if (met == 0) return;
      at = make_parent(at.with(met - 1), at.gap, ListAtOnce{this});
    }
  }

  GPUSIM_HD void operator()(std::int64_t leaf) const {
    climb(make_leaf(static_cast<std::uint32_t>(leaf), ListAtOnce{this}));
  }

 private:
  struct Destination {
    std::uint32_t node;
    Arrival arrival;
  };

  struct ListAtOnce {
    const BuildNodes* build;

    GPUSIM_HD void operator()(const LeafRange& range) const {
      build->store_group(take_ticket(build->group_count, 0), range);
    }
  };

  GPUSIM_HD static std::uint32_t first_child(std::uint32_t gap) { return 2 * (gap + 1); }
  GPUSIM_HD static bool is_group(int targets) { return targets > 0 && targets != kNoGroup; }

  [[nodiscard]] GPUSIM_HD Destination destination(const LeafRange& range) const {
    const auto [left, right] = range;
    const int before = left > 0 ? kinships[left - 1] : -1;
    const int after = right < last_leaf ? kinships[right] : -1;
    if (before < 0 && after < 0) return {0, {kNoGap, 0}};
    return after > before ? Destination{first_child(right), {right, left}}
                          : Destination{first_child(left - 1) + 1, {left - 1, right}};
  }

  template <class List>
  [[nodiscard]] GPUSIM_HD Arrival finish(const Destination& to, const LeafRange& range, int targets,
                                         List list) const {
    targets_below[to.node] = static_cast<std::uint8_t>(targets);
    if (to.node == 0) {
      moments.store(1, {}, 0, 0);
      if (is_group(targets)) list(range);
    }
    return to.arrival;
  }
};

/// A GPU's block builds all the nodes that lie within a span of so many leaves.
inline constexpr int kSpanLeaves = 512;

#ifdef __CUDACC__
inline constexpr int kSpanThreads = 128;

/// The meetings and the groups are in shared memory, which spares them the device's fences and its
/// one counter. Each round's parents go to consecutive threads. What arrives at the span's two ends
/// is left in `at_ends`.
template <class Build>
__global__ void __launch_bounds__(kSpanThreads, resident_blocks(kSpanThreads, 6))
    build_spans(const __grid_constant__ Build build, Arrival* at_ends) {
  struct Parent {
    LeafRange range;
    std::uint32_t gap;
  };
  __shared__ std::uint32_t meetings[kSpanLeaves];
  __shared__ Parent parents[kSpanLeaves];
  __shared__ LeafRange groups[kSpanLeaves];
  __shared__ std::uint32_t parent_count, group_count, groups_before;
  const std::uint32_t first = blockIdx.x * kSpanLeaves;
  const std::uint32_t count = min(build.last_leaf + 1 - first, kSpanLeaves);
  const auto in_turns = [](std::uint32_t from, std::uint32_t end, auto work) {
#pragma unroll 1
    for (std::uint32_t i = from + threadIdx.x; i < end; i += kSpanThreads) work(i);
  };
  Arrival* ends = at_ends + 2 * blockIdx.x;
  in_turns(0, count, [&](std::uint32_t i) { meetings[i] = 0; });
  if (threadIdx.x < 2) ends[threadIdx.x] = {kNoGap, 0};
  if (threadIdx.x == 0) parent_count = group_count = 0;
  __syncthreads();

  const auto list = [&](const LeafRange& range) { groups[atomicAdd(&group_count, 1)] = range; };
  const auto arrive = [&](const Arrival& at) {
    if (at.gap == kNoGap) return;
    if (at.gap - first >= count - 1) return static_cast<void>(ends[at.gap < first ? 0 : 1] = at);
    const std::uint32_t met = atomicExch(&meetings[at.gap - first], 1 + at.far_end);
    if (met != 0) parents[atomicAdd(&parent_count, 1)] = {at.with(met - 1), at.gap};
  };
  in_turns(0, count, [&](std::uint32_t i) { arrive(build.make_leaf(first + i, list)); });
  for (std::uint32_t done = 0;;) {
    __syncthreads();
    const std::uint32_t end = parent_count;
    __syncthreads();
    if (done == end) break;
    in_turns(done, end, [&](std::uint32_t i) {
      arrive(build.make_parent(parents[i].range, parents[i].gap, list));
    });
    done = end;
  }

  if (threadIdx.x == 0) groups_before = atomicAdd(build.group_count, group_count);
  in_turns(0, count, [&](std::uint32_t i) { build.meetings[first + i] = meetings[i]; });
  __syncthreads();
  in_turns(0, group_count,
           [&](std::uint32_t i) { build.store_group(groups_before + i, groups[i]); });
}

template <class Build>
__global__ void __launch_bounds__(kWarpSize)
    climb_from_spans(const __grid_constant__ Build build, const Arrival* at_ends, unsigned count) {
  const unsigned end = blockIdx.x * kWarpSize + threadIdx.x;
  if (end < count) build.climb(at_ends[end]);
}
#endif

/// `at_ends` is scratch, with two entries for each span.
template <bool kExtended>
void build_nodes(Device& device, const BuildNodes<kExtended>& build,
                 [[maybe_unused]] Arrival* at_ends) {
  const std::int64_t leaves = std::int64_t{build.last_leaf} + 1;
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    const unsigned spans = blocks_for(leaves, kSpanLeaves);
    build_spans<<<spans, kSpanThreads>>>(build, at_ends);
    climb_from_spans<<<blocks_for(2 * spans, kWarpSize), kWarpSize>>>(build, at_ends, 2 * spans);
    return check_launch();
  }
#endif
  device.clear(build.meetings, leaves * sizeof(std::uint32_t));
  for_each_on_cpu(leaves, build);
}

}  // namespace gpusim
