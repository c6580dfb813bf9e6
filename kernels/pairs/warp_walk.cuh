#pragma once

#include "kernels/pairs/warp_sums.cuh"

// A warp walks the tree for one group. Each turn, its lanes judge 32 nodes or fetch the bodies of
// a few leaves, and list the sources that they take. Whenever a list has 32, those are summed.

namespace gpusim {

/// One warp's shared memory.
template <Range R, bool kExtended>
struct WalkLists {
  /// It holds nearly every frontier. Those of an isolated system are three times as long.
  static constexpr int kNodes = R == Range::cut ? 592 : 960;
  static constexpr int kLeavesPerTurn = kWarpSize / kLeafSize;

  SourceLists<kExtended> sources;
  uint2 leaves[kWarpSize + kLeavesPerTurn];  ///< The first place and the count of each.

  /// From its start, a stack of pairs of nodes, by the first of each. From its end, the frontier.
  std::uint32_t nodes[kNodes];

  __device__ std::uint32_t& frontier(int index) { return nodes[kNodes - 1 - index]; }
};

template <Range R, bool kPotential, bool kExtended, bool kOneSpline>
class WarpWalk {
 public:
  using Lists = WalkLists<R, kExtended>;

  /// Leaves the places of a part's targets on the stack, and returns their number.
  __device__ static int list_targets(const BasicWalk<kOneSpline>& walk, Lists& lists,
                                     const GroupPart& part) {
    int count = 0;
    for (std::uint32_t first = part.group.first; first < part.group.end; first += kWarpSize) {
      const std::uint32_t place = first + lane();
      append(place < part.group.end && walk.is_target(place, part), lists.nodes, count, place);
    }
    __syncwarp();
    return count;
  }

  /// For the `count` targets that have been listed.
  __device__ WarpWalk(const BasicWalk<kOneSpline>& walk, Lists& lists, int count)
      : walk_(walk),
        lists_(lists),
        count_(count),
        group_(surround()),
        sums_(walk, group_, lists.sources, lists.nodes, count_) {}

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
  __device__ Group<R, kExtended, kOneSpline> surround() {
    const std::uint32_t first = lists_.nodes[min(lane(), count_ - 1)];
    const std::uint32_t second = lists_.nodes[min(lane() + kWarpSize, count_ - 1)];
    const Vec3 a = walk_.tree.body_array[first].position;
    const Vec3 b = walk_.tree.body_array[second].position;
    const auto least = [](float x, float y) { return fminf(x, y); };
    const auto most = [](float x, float y) { return fmaxf(x, y); };
    const Vec3 low = across_lanes(lesser(a, b), least), high = across_lanes(greater(a, b), most);
    farthest_ = greater(largest_coordinate(low), largest_coordinate(high));
    const float one = walk_.body_radius(first), other = walk_.body_radius(second);
    if (!walk_.is_mixed()) return {walk_, low, high, {one, one}};
    return {walk_,
            low,
            high,
            {across_lanes(least(one, other), least), across_lanes(most(one, other), most)}};
  }

  __device__ void start_at_root() {
    __syncwarp();
    if (lane() == 0) lists_.nodes[0] = 0;
    top_ = 1;
    waiting_ = 0;
    __syncwarp();
  }

  /// Whether the stack and the frontier leave no more than that for a turn and a descent.
  __device__ bool is_crowded(int spare = 0) const {
    return top_ + waiting_ > Lists::kNodes - kDeepestTree - kWarpSize - spare;
  }

  /// A node for each lane: from the stack, then from the frontier if that is asked for, and else
  /// the massless one. Where the list is crowded it takes one at a time, which can add no more than
  /// the tree's depth.
  template <bool kFromFrontier>
  __device__ std::uint32_t pop_nodes() {
    const int stacked = is_crowded() ? 2 : min(2 * top_, kWarpSize);
    const int others = kFromFrontier && !is_crowded() ? min(waiting_, kWarpSize - stacked) : 0;
    top_ -= stacked / 2;
    waiting_ -= others;
    visits_ += stacked + others;
    const bool is_stacked = lane() < stacked;
    const std::uint32_t* entry = is_stacked ? lists_.nodes + top_ + lane() / 2
                                            : &lists_.frontier(waiting_ + lane() - stacked);
    const std::uint32_t index =
        lane() < stacked + others ? *entry + (is_stacked ? lane() % 2 : 0) : 1;
    __syncwarp();
    return index;
  }

  /// A frontier that outgrows its list still gives the force, but the walk must then start anew.
  __device__ void find_frontier() {
    const Vec3 middle = group_.local(walk_.tree.body_array[lists_.nodes[count_ / 2]].position);
    RoughForce rough{};
    bool is_listed = true;
    start_at_root();
    while (top_ > 0) {
      const std::uint32_t index = pop_nodes<false>();
      TreeNode node = walk_.tree.node_array[index];
      node.centre.position = group_.local(node.centre.position);
      const auto [acts, touches] = group_.reach(node);
      const bool opens = touches & (node.count == 0);
      append(opens, lists_.nodes, top_, node.first);
      const unsigned stopped = __ballot_sync(kWholeWarp, acts & !opens);
      if (acts & !opens) lists_.frontier(waiting_ + ahead_among(stopped)) = index;
      waiting_ += __popc(stopped);
      __syncwarp();
      const bool overflows = is_crowded(2 * kWarpSize);
      if (top_ > 0 && !overflows) continue;
      add_frontier(rough, middle);
      if (!overflows) break;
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
      TreeNode node = walk_.tree.node_array[lists_.frontier(i)];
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
    const SofteningRadii radii = walk_.node_radii(index);
    const Ruling ruling = group_.template judge<!kPotential>(node, radii);
    append(ruling.opens & (node.count == 0), lists_.nodes, top_, node.first);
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

  const BasicWalk<kOneSpline>& walk_;
  Lists& lists_;
  int count_;
  float farthest_ = 0;
  Group<R, kExtended, kOneSpline> group_;
  WarpSums<R, kPotential, kExtended, kOneSpline> sums_;
  int top_ = 0, waiting_ = 0,
      leaves_ = 0;  ///< The lengths of the stack, the frontier and the leaves.
  std::uint32_t visits_ = 0;
};

}  // namespace gpusim
