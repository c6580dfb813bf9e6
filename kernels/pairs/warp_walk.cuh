#pragma once

#include "kernels/pairs/warp_sums.cuh"

// A warp walks the tree for one group. Each turn, its lanes judge 32 nodes or fetch the bodies of
// a few leaves, and list the sources that they take. Whenever a list has 32, those are summed.

namespace gpusim {

/// One warp's shared memory.
template <bool kExtended>
struct WalkLists {
  static constexpr int kStack = 320;
  static constexpr int kFrontier = 192;
  static constexpr int kLeavesPerTurn = kWarpSize / kLeafSize;

  SourceLists<kExtended> sources;
  uint2 leaves[kWarpSize + kLeavesPerTurn];  ///< The first place and the count of each.
  std::uint32_t stack[kStack];               ///< Pairs of nodes, by the first of each.
  std::uint32_t frontier[kFrontier];
};

template <Range R, bool kPotential, bool kExtended>
class WarpWalk {
 public:
  using Lists = WalkLists<kExtended>;

  __device__ WarpWalk(const Walk& walk, Lists& lists, const TargetGroup& group)
      : walk_(walk),
        lists_(lists),
        count_(list_targets(group)),
        group_(surround()),
        sums_(walk, group_, lists.sources, lists.stack, count_) {}

  __device__ void run() {
    if (farthest_ < walk_.hollow) return;
    find_frontier();
    for (bool is_done = false; !is_done;) {
      leaves_ >= Lists::kLeavesPerTurn || top_ + waiting_ == 0 ? fetch_leaves() : judge_nodes();
      __syncwarp();
      is_done = top_ + waiting_ + leaves_ == 0;
      sums_.flush(is_done);
    }
    sums_.store(visits_);
  }

 private:
  /// Leaves their places on the stack, and returns their number.
  __device__ int list_targets(const TargetGroup& group) {
    int count = 0;
    for (std::uint32_t first = group.first; first < group.end; first += kWarpSize) {
      const std::uint32_t place = first + lane();
      append(place < group.end && walk_.tree.is_target(place), lists_.stack, count, place);
    }
    __syncwarp();
    return count;
  }

  __device__ Group<R, kExtended> surround() {
    const std::uint32_t first = lists_.stack[min(lane(), count_ - 1)];
    const std::uint32_t second = lists_.stack[min(lane() + kWarpSize, count_ - 1)];
    const Vec3 a = walk_.tree.body_array[first].position;
    const Vec3 b = walk_.tree.body_array[second].position;
    const auto least = [](float x, float y) { return fminf(x, y); };
    const auto most = [](float x, float y) { return fmaxf(x, y); };
    const Vec3 low = across_lanes(lesser(a, b), least), high = across_lanes(greater(a, b), most);
    farthest_ = greater(largest_coordinate(low), largest_coordinate(high));
    const float radius = most(walk_.body_radius(first), walk_.body_radius(second));
    return {walk_, low, high, walk_.softening.is_mixed() ? across_lanes(radius, most) : radius};
  }

  __device__ void start_at_root() {
    __syncwarp();
    if (lane() == 0) lists_.stack[0] = 0;
    top_ = 1;
    waiting_ = 0;
    __syncwarp();
  }

  /// A node for each lane: from the stack, then from the frontier if that is asked for, and else
  /// the massless one. Near the stack's end it takes one at a time, which can add no more than the
  /// tree's depth.
  template <bool kFromFrontier>
  __device__ std::uint32_t pop_nodes() {
    const bool is_crowded = top_ > Lists::kStack - kDeepestTree - kWarpSize;
    const int stacked = is_crowded ? 2 : min(2 * top_, kWarpSize);
    const int others = kFromFrontier && !is_crowded ? min(waiting_, kWarpSize - stacked) : 0;
    top_ -= stacked / 2;
    waiting_ -= others;
    visits_ += stacked + others;
    const bool is_stacked = lane() < stacked;
    const std::uint32_t* entry = is_stacked ? lists_.stack + top_ + lane() / 2
                                            : lists_.frontier + waiting_ + lane() - stacked;
    const std::uint32_t index =
        lane() < stacked + others ? *entry + (is_stacked ? lane() % 2 : 0) : 1;
    __syncwarp();
    return index;
  }

  /// A frontier that outgrows its list still gives the force, but the walk must then start anew.
  __device__ void find_frontier() {
    const Vec3 middle = group_.local(walk_.tree.body_array[lists_.stack[count_ / 2]].position);
    RoughForce rough{};
    bool is_listed = true;
    start_at_root();
    while (top_ > 0) {
      const std::uint32_t index = pop_nodes<false>();
      TreeNode node = walk_.tree.node_array[index];
      node.centre.position = group_.local(node.centre.position);
      const auto [acts, touches] = group_.reach(node);
      const bool opens = touches & (node.count == 0);
      append(opens, lists_.stack, top_, node.first);
      append(acts & !opens, lists_.frontier, waiting_, index);
      __syncwarp();
      if (top_ > 0 && waiting_ <= Lists::kFrontier - kWarpSize) continue;
      add_frontier(rough, middle);
      if (top_ == 0) break;
      is_listed = false;
      waiting_ = 0;
    }
    group_.set_force({across_lanes(rough.sum, kAdd), across_lanes(rough.magnitudes, kAdd),
                      R == Range::cut ? across_lanes(rough.unsplit, kAdd) : 0});
    if (!is_listed) start_at_root();
  }

  __device__ void add_frontier(RoughForce& rough, const Vec3& target) const {
#pragma unroll 1
    for (int i = lane(); i < waiting_; i += kWarpSize) {
      TreeNode node = walk_.tree.node_array[lists_.frontier[i]];
      node.centre.position = group_.local(node.centre.position);
      const RoughForce part = group_.rough_force(node, target);
      rough = {multiply_add(1, part.sum, rough.sum), rough.magnitudes + part.magnitudes,
               rough.unsplit + part.unsplit};
    }
    __syncwarp();
  }

  __device__ void judge_nodes() {
    const std::uint32_t index = pop_nodes<true>();
    TreeNode node = walk_.tree.node_array[index];
    const Extended<Vec3> at = group_.local(node.centre.position, walk_.tree.node_remainders, index);
    node.centre.position = at.rounded;
    const SourceRadii radii = walk_.node_radii(index);
    const Ruling ruling = group_.template judge<!kPotential>(node, radii);
    append(ruling.opens & (node.count == 0), lists_.stack, top_, node.first);
    append(ruling.opens & (node.count > 0), lists_.leaves, leaves_, uint2{node.first, node.count});
    sums_.take_node(ruling, index);
    if (__any_sync(kWholeWarp, ruling.is_point | ruling.is_softened))
      sums_.take_point(ruling, node.centre, at.remainder, radii.largest, kNoBody);
  }

  __device__ void fetch_leaves() {
    const int leaf = leaves_ - 1 - lane() / kLeafSize;
    const uint2 range = leaf >= 0 ? lists_.leaves[leaf] : uint2{};
    leaves_ = max(leaves_ - Lists::kLeavesPerTurn, 0);
    const bool has_body = lane() % kLeafSize < range.y;
    const std::uint32_t place = range.x + (has_body ? lane() % kLeafSize : 0);
    const Body body = walk_.tree.body_array[place];
    const auto [position, remainder] = group_.local(body.position, walk_.tree.remainders, place);
    const float radius = walk_.body_radius(place);
    Ruling ruling = group_.judge_body(position, radius);
    ruling.is_point &= has_body;
    ruling.is_softened &= has_body;
    sums_.take_point(ruling, {position, body.mass}, remainder, radius, place);
  }

  const Walk& walk_;
  Lists& lists_;
  int count_;
  float farthest_ = 0;
  Group<R, kExtended> group_;
  WarpSums<R, kPotential, kExtended> sums_;
  int top_ = 0, waiting_ = 0,
      leaves_ = 0;  ///< The lengths of the stack, the frontier and the leaves.
  std::uint32_t visits_ = 0;
};

}  // namespace gpusim
