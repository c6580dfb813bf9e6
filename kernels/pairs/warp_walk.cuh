#pragma once

#include "kernels/backend/cuda.cuh"
#include "kernels/pairs/walk_rules.hpp"
#include "kernels/physics/one_spline.hpp"

// A warp walks the tree for one group. Each turn, its lanes judge 32 nodes or fetch the bodies of
// a few leaves, and list the sources that they take. When a list is full, each slice of eight lanes
// sums a quarter of it, for one row of eight targets after another. The group must have a target.

namespace gpusim {

inline constexpr int kTargetLanes = 8;
inline constexpr int kSlices = kWarpSize / kTargetLanes;
static_assert(kGroupSize == 2 * kWarpSize, "a lane keeps two targets");

struct QuadrupoleSource {
  Body centre;
  Quadrupole quadrupole;
};

/// One warp's shared memory.
struct WalkLists {
  static constexpr int kStack = 384;
  static constexpr int kFar = 128;
  static constexpr int kNear = 64;
  static constexpr int kQuadrupole = 64;
  static constexpr int kLeavesPerTurn = kWarpSize / kLeafSize;

  Body far[kFar];
  Body near[kNear];
  QuadrupoleSource quadrupole[kQuadrupole];
  float near_radius[kNear];
  std::uint32_t near_name[kNear];
  uint2 leaves[kWarpSize + kLeavesPerTurn];  ///< The first place and the count of each.
  std::uint32_t stack[kStack];               ///< Pairs of nodes, by the first of each.
  std::uint64_t multiply_adds;
};

struct ExtendedWalkLists : WalkLists {
  float4 near_remainder[kNear];  ///< With the softening radius, so that one load brings both.
  Vec3 target_remainder[kGroupSize];
};

template <class Combine>
__device__ float across_lanes(float value, Combine combine, int least_distance = 1) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance >= least_distance; distance /= 2) {
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
}

template <class Combine>
__device__ Vec3 across_lanes(const Vec3& v, Combine combine, int least_distance = 1) {
  return {across_lanes(v.x, combine, least_distance), across_lanes(v.y, combine, least_distance),
          across_lanes(v.z, combine, least_distance)};
}

template <Range R, bool kPotential, bool kExtended = false>
class WarpWalk {
 public:
  using Lists = std::conditional_t<kExtended, ExtendedWalkLists, WalkLists>;

  __device__ WarpWalk(const Walk& walk, Lists& lists, std::uint32_t first, std::uint32_t end)
      : walk_(walk), lists_(lists), count_(list_members(first, end)), group_(surround()) {}

  __device__ void run() {
    if (farthest_ < walk_.hollow) return;
    if (lane() == 0) lists_.multiply_adds = 0;
    estimate_force();
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const Extended<Vec3> at =
          group_.local(targets_[i].position, walk_.tree.remainders, targets_[i].place);
      targets_[i].position = at.rounded;
      if constexpr (kExtended) lists_.target_remainder[i * kWarpSize + lane()] = at.remainder;
    }
    start_at_root();
    for (bool is_done = false; !is_done;) {
      leaves_ >= WalkLists::kLeavesPerTurn || top_ == 0 ? fetch_leaves() : judge_nodes();
      __syncwarp();
      is_done = top_ == 0 && leaves_ == 0;
      if (is_done || far_ > WalkLists::kFar - kWarpSize) flush_far();
      if (is_done || near_ > WalkLists::kNear - kWarpSize) flush_near();
      if (is_done || quadrupole_ > WalkLists::kQuadrupole - kWarpSize) flush_quadrupoles();
    }
    if (expands()) add_expansion();
    if (lane() < count_) walk_.store<kPotential>(targets_[0].place, sums_[0]);
    if (lane() + kWarpSize < count_) walk_.store<kPotential>(targets_[1].place, sums_[1]);
    if (lane() == 0) walk_.tally(targets_[0].place, lists_.multiply_adds);
  }

 private:
  using Cost = WalkCost<R>;

  struct Target {
    Vec3 position;
    float softening_radius;
    std::uint32_t place;
    Vec3 remainder{};
  };

  static constexpr auto kAdd = [](float a, float b) { return a + b; };

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int slice() { return lane() / kTargetLanes; }

  /// Gives each lane that wants one a place in a list of `length` entries, and lengthens that.
  __device__ static int append(bool wants, int& length) {
    const unsigned lanes = __ballot_sync(kWholeWarp, wants);
    const int place = length + __popc(lanes & ((1U << lane()) - 1));
    length += __popc(lanes);
    return place;
  }

  __device__ void spend(int multiply_adds) const {
    if (!kPotential && lane() == 0) lists_.multiply_adds += multiply_adds;
  }

  __device__ bool expands() const { return !kPotential && walk_.widest_angle > 0; }

  /// Leaves their places on the stack, and returns their number.
  __device__ int list_members(std::uint32_t first, std::uint32_t end) {
    int count = 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const std::uint32_t place = first + i * kWarpSize + lane();
      const bool is_member = place < end && walk_.tree.rows[place] < kSourceOnly;
      const int entry = append(is_member, count);
      if (is_member) lists_.stack[entry] = place;
    }
    __syncwarp();
    return count;
  }

  __device__ Group<R, kExtended> surround() {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const std::uint32_t place = lists_.stack[min(i * kWarpSize + lane(), count_ - 1)];
      targets_[i] = {walk_.tree.body_array[place].position, walk_.body_radius(place), place};
    }
    const auto least = [](float a, float b) { return fminf(a, b); };
    const auto most = [](float a, float b) { return fmaxf(a, b); };
    const Vec3 low = across_lanes(lesser(targets_[0].position, targets_[1].position), least);
    const Vec3 high = across_lanes(greater(targets_[0].position, targets_[1].position), most);
    farthest_ = greater(largest_coordinate(low), largest_coordinate(high));
    return {walk_, low, high,
            across_lanes(most(targets_[0].softening_radius, targets_[1].softening_radius), most)};
  }

  __device__ void start_at_root() {
    if (lane() == 0) lists_.stack[0] = 0;
    top_ = 1;
    __syncwarp();
  }

  /// A node for each lane; the massless one for lanes that are left over. Near the stack's end it
  /// takes one pair at a time, which can add no more than the tree's depth.
  __device__ std::uint32_t pop_nodes() {
    const int pairs =
        top_ > WalkLists::kStack - kDeepestTree - kWarpSize ? 1 : min(top_, kWarpSize / 2);
    top_ -= pairs;
    const std::uint32_t index =
        lane() / 2 < pairs ? lists_.stack[top_ + lane() / 2] + lane() % 2 : 1;
    __syncwarp();
    return index;
  }

  __device__ void push_children(bool opens, const TreeNode& node) {
    const int place = append(opens, top_);
    if (opens) lists_.stack[place] = node.first;
  }

  __device__ void estimate_force() {
    const Vec3 middle = group_.local(walk_.tree.body_array[lists_.stack[count_ / 2]].position);
    __syncwarp();
    RoughForce rough{};
    for (start_at_root(); top_ > 0; __syncwarp()) {
      const TreeNode node = walk_.tree.node_array[pop_nodes()];
      push_children(!group_.add_roughly(node, middle, rough), node);
    }
    group_.set_force({across_lanes(rough.sum, kAdd), across_lanes(rough.magnitudes, kAdd),
                      R == Range::cut ? across_lanes(rough.unsplit, kAdd) : 0});
  }

  __device__ void judge_nodes() {
    const std::uint32_t index = pop_nodes();
    const TreeNode node = walk_.tree.node_array[index];
    const Extended<Vec3> at = group_.local(node.centre.position, walk_.tree.node_remainders, index);
    const Body centre{at.rounded, node.centre.mass};
    const Ruling ruling = group_.judge(index, node, centre.position);
    const bool opens = ruling.verdict == WalkVerdict::open;
    push_children(opens && node.count == 0, node);
    const int leaf = append(opens && node.count > 0, leaves_);
    if (opens && node.count > 0) lists_.leaves[leaf] = {node.first, node.count};
    const int place = append(ruling.verdict == WalkVerdict::quadrupole, quadrupole_);
    const bool is_expanded = !kPotential && ruling.verdict == WalkVerdict::expanded;
    if (ruling.verdict == WalkVerdict::quadrupole || is_expanded) {
      const Quadrupole quadrupole = group_.quadrupole(index);
      if (is_expanded) {
        group_.expand(expansion_, centre, quadrupole);
      } else {
        lists_.quadrupole[place] = {centre, quadrupole};
      }
    }
    spend(Cost::kJudge * __popc(__ballot_sync(kWholeWarp, index != 1)) +
          Cost::kExpand * __popc(__ballot_sync(kWholeWarp, is_expanded)));
    take(centre, at.remainder, ruling, kNoBody);
  }

  __device__ void fetch_leaves() {
    const int leaf = leaves_ - 1 - lane() / kLeafSize;
    const uint2 range = leaf >= 0 ? lists_.leaves[leaf] : uint2{};
    leaves_ = max(leaves_ - WalkLists::kLeavesPerTurn, 0);
    const bool has_body = lane() % kLeafSize < range.y;
    const std::uint32_t place = range.x + (has_body ? lane() % kLeafSize : 0);
    const Body body = walk_.tree.body_array[place];
    const auto [position, remainder] = group_.local(body.position, walk_.tree.remainders, place);
    take({position, body.mass}, remainder, has_body ? group_.judge_body(place, position) : Ruling{},
         place);
  }

  __device__ void take(const Body& source, const Vec3& remainder, const Ruling& ruling,
                       std::uint32_t name) {
    const int far_place = append(ruling.verdict == WalkVerdict::point, far_);
    const int near_place = append(ruling.verdict == WalkVerdict::softened, near_);
    if (ruling.verdict == WalkVerdict::point) lists_.far[far_place] = source;
    if (ruling.verdict == WalkVerdict::softened) {
      lists_.near[near_place] = source;
      if constexpr (kExtended) {
        lists_.near_remainder[near_place] = {remainder.x, remainder.y, remainder.z,
                                             ruling.softening_radius};
      } else {
        lists_.near_radius[near_place] = ruling.softening_radius;
      }
      if (kPotential) lists_.near_name[near_place] = name;
    }
  }

  __device__ void add_expansion() {
#pragma unroll
    for (float& term : expansion_.terms) term = across_lanes(term, kAdd);
#pragma unroll
    for (int i = 0; i < 2; ++i)
      sums_[i] = sums_[i] + group_.acceleration_of(expansion_, targets_[i].position);
  }

  /// This lane's target in a row, from the lane that keeps it.
  __device__ Target target_in_row(int row) const {
    const int index = row * kTargetLanes + lane() % kTargetLanes;
    const auto fetch = [&](auto of_first, auto of_second) {
      return __shfl_sync(kWholeWarp, row < kSlices ? of_first : of_second, index % kWarpSize);
    };
    const Vec3 &a = targets_[0].position, &b = targets_[1].position;
    Target target{{fetch(a.x, b.x), fetch(a.y, b.y), fetch(a.z, b.z)},
                  fetch(targets_[0].softening_radius, targets_[1].softening_radius),
                  kPotential ? fetch(targets_[0].place, targets_[1].place) : 0};
    if constexpr (kExtended) target.remainder = lists_.target_remainder[index];
    return target;
  }

  /// Calls add(entry, target, its sum) for a list and the next kRows rows.
  template <int kRows, class Add>
  __device__ void sum_rows(int& row, int length, Add add) {
    Target targets[kRows];
    Acceleration sums[kRows] = {};
#pragma unroll
    for (int t = 0; t < kRows; ++t) targets[t] = target_in_row(row + t);
#pragma unroll 1
    for (int i = slice(); i < length; i += kSlices) {
#pragma unroll
      for (int t = 0; t < kRows; ++t) add(i, targets[t], sums[t]);
    }
#pragma unroll
    for (int t = 0; t < kRows; ++t, ++row) {
      const Acceleration sum{kPotential ? Vec3{} : across_lanes(sums[t].force, kAdd, kTargetLanes),
                             kPotential ? across_lanes(sums[t].potential, kAdd, kTargetLanes) : 0};
      if (row == slice()) sums_[0] = sums_[0] + sum;
      if (row == slice() + kSlices) sums_[1] = sums_[1] + sum;
    }
  }

  /// Empties a list. More rows at once share more loads, but the code must fit in its cache.
  template <int kMostRows, class Add>
  __device__ void flush(int& length, Add add) {
    const int rows = length == 0 ? 0 : (count_ + kTargetLanes - 1) / kTargetLanes;
    int row = 0;
#pragma unroll 1
    while (rows - row >= kMostRows) sum_rows<kMostRows>(row, length, add);
    if (kMostRows > 2 && rows - row >= 2) sum_rows<2>(row, length, add);
    if (kMostRows > 1 && rows > row) sum_rows<1>(row, length, add);
    length = 0;
    __syncwarp();
  }

  __device__ void flush_far() {
    spend(Cost::kPoint * count_ * far_);
    flush<4>(far_, [&, offset = walk_.far_offset()](int i, const Target& target,
                                                    Acceleration& sum) {
      const Body source = lists_.far[i];
      add_point_mass<R, kPotential>(sum, source.position - target.position, source.mass, offset);
    });
  }

  __device__ void flush_quadrupoles() {
    spend(Cost::kQuadrupole * count_ * quadrupole_);
    flush<3>(quadrupole_,
             [&, offset = walk_.far_offset()](int i, const Target& target, Acceleration& sum) {
               const QuadrupoleSource node = lists_.quadrupole[i];
               add_quadrupole<R, kPotential>(sum, node.centre.position - target.position,
                                             node.centre.mass, node.quadrupole, offset);
             });
  }

  __device__ void flush_near() {
    spend(Cost::kSoftened * count_ * near_);
    const Softening& softening = walk_.softening;
    if (!kExtended && expands() && !softening.is_mixed() && !softening.is_plummer) {
      const OneSpline<R> spline(walk_.body_radius(0));
      return flush<2>(near_, [&](int i, const Target& target, Acceleration& sum) {
        const Body source = lists_.near[i];
        spline.add(sum, source.position - target.position, source.mass);
      });
    }
    flush<1>(near_, [&](int i, const Target& target, Acceleration& sum) {
      const Body source = lists_.near[i];
      const bool is_self = kPotential && lists_.near_name[i] == target.place;
      Vec3 d = source.position - target.position;
      float softening_radius = 0;
      if constexpr (kExtended) {
        const float4 rest = lists_.near_remainder[i];
        d = Extended<Vec3>{source.position, {rest.x, rest.y, rest.z}} -
            Extended<Vec3>{target.position, target.remainder};
        softening_radius = rest.w;
      } else {
        softening_radius = lists_.near_radius[i];
      }
      add_softened<R, kPotential>(sum, d, is_self ? 0 : source.mass, softening,
                                  greater(target.softening_radius, softening_radius));
    });
  }

  const Walk& walk_;
  Lists& lists_;
  int count_;
  Target targets_[2];  ///< Those numbered as this lane, and 32 more.
  Acceleration sums_[2] = {};
  LocalExpansion expansion_{};  ///< Of the nodes that this lane has judged.
  float farthest_ = 0;
  Group<R, kExtended> group_;
  int top_ = 0;  ///< This and the next four are the lists' lengths.
  int leaves_ = 0;
  int far_ = 0;
  int near_ = 0;
  int quadrupole_ = 0;
};

}  // namespace gpusim
