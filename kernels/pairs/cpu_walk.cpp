#include <span>

#include "kernels/pairs/source_tile.hpp"
#include "kernels/pairs/walk_rules.hpp"

namespace gpusim {
namespace {

/// Calls visit(index, node) from the root down, and goes on to the children where it returns true.
template <class Visit>
void descend(const TreeView& tree, Visit visit) {
  std::uint32_t stack[kDeepestTree + 2];
  int top = 0;
  stack[top++] = 0;
  while (top > 0) {
    const std::uint32_t first = stack[--top];
    for (std::uint32_t index = first; index < first + 2; ++index) {
      const TreeNode node = tree.node_array[index];
      if (visit(index, node)) stack[top++] = node.first;
    }
  }
}

template <Range R, bool kPotential, bool kExtended>
class GroupWalk {
 public:
  GroupWalk(const Walk& walk, std::uint32_t first, std::uint32_t end)
      : walk_(walk), count_(list_members(first, end)), group_(surround()) {
    for (std::uint32_t i = 0; i < count_; ++i) {
      targets_[i] =
          group_.local(walk.tree.body_array[places_[i]].position, walk.tree.remainders, places_[i]);
    }
  }

  void run() {
    if (farthest_ < walk_.hollow) return;
    RoughForce rough{};
    descend(walk_.tree, [&](std::uint32_t /*index*/, const TreeNode& node) {
      return !group_.add_roughly(node, targets_[count_ / 2].rounded, rough);
    });
    group_.set_force(rough);
    descend(walk_.tree,
            [&](std::uint32_t index, const TreeNode& node) { return visit(index, node); });
    flush_quadrupoles();
    flush_far();
    flush_near();
    if (!kPotential && walk_.widest_angle > 0) add_expansion();
    for (std::uint32_t i = 0; i < count_; ++i) walk_.store<kPotential>(places_[i], sums_[i]);
    walk_.tally(places_[0], multiply_adds_);
  }

 private:
  using Cost = WalkCost<R>;

  std::uint32_t list_members(std::uint32_t first, std::uint32_t end) {
    std::uint32_t count = 0;
    for (std::uint32_t place = first; place < end; ++place) {
      if (walk_.tree.rows[place] < kSourceOnly) places_[count++] = place;
    }
    return count;
  }

  Group<R, kExtended> surround() {
    Vec3 low = walk_.tree.body_array[places_[0]].position;
    Vec3 high = low;
    float softening_radius = 0;
    for (const std::uint32_t place : std::span(places_, count_)) {
      low = lesser(low, walk_.tree.body_array[place].position);
      high = greater(high, walk_.tree.body_array[place].position);
      softening_radius = greater(softening_radius, walk_.body_radius(place));
    }
    farthest_ = greater(largest_coordinate(low), largest_coordinate(high));
    return {walk_, low, high, softening_radius};
  }

  bool visit(std::uint32_t index, const TreeNode& node) {
    const Extended<Vec3> at = group_.local(node.centre.position, walk_.tree.node_remainders, index);
    const Body centre{at.rounded, node.centre.mass};
    const Ruling ruling = group_.judge(index, node, centre.position);
    multiply_adds_ += Cost::kJudge;
    if (ruling.verdict == WalkVerdict::quadrupole) {
      quadrupole_.add(centre, group_.quadrupole(index));
      if (quadrupole_.is_full()) flush_quadrupoles();
    }
    if (!kPotential && ruling.verdict == WalkVerdict::expanded) {
      expanded_.add(centre, group_.quadrupole(index));
      if (expanded_.is_full()) flush_expanded();
    }
    take(centre, at.remainder, ruling, kNoBody);
    if (ruling.verdict != WalkVerdict::open) return false;
    for (std::uint32_t place = node.first; place < node.first + node.count; ++place) {
      const Body body = walk_.tree.body_array[place];
      const auto [position, remainder] = group_.local(body.position, walk_.tree.remainders, place);
      take({position, body.mass}, remainder, group_.judge_body(place, position), place);
    }
    return node.count == 0;
  }

  void take(const Body& source, const Vec3& remainder, const Ruling& ruling, std::uint32_t name) {
    if (ruling.verdict == WalkVerdict::softened) {
      near_.add(source, ruling.softening_radius, name, remainder);
      if (near_.is_full()) flush_near();
    } else if (ruling.verdict == WalkVerdict::point) {
      far_.add(source);
      if (far_.is_full()) flush_far();
    }
  }

  /// Apart from its loop, as add_to_lane is.
  [[gnu::always_inline]] void expand_in_lane(int node, int lane) {
    LocalExpansion expansion;
#pragma GCC unroll 32
    for (int i = 0; i < LocalExpansion::kTerms; ++i) expansion.terms[i] = expansions_[i][lane];
    group_.expand(expansion, expanded_.centre(node), expanded_.quadrupole(node));
#pragma GCC unroll 32
    for (int i = 0; i < LocalExpansion::kTerms; ++i) expansions_[i][lane] = expansion.terms[i];
  }

  void flush_expanded() {
    multiply_adds_ += Cost::kExpand * expanded_.count();
    expanded_.pad();
    for (int first = 0; first < expanded_.count(); first += kLanes) {
#pragma omp simd simdlen(kLanes)
      for (int lane = 0; lane < kLanes; ++lane) expand_in_lane(first + lane, lane);
    }
    expanded_.clear();
  }

  void add_expansion() {
    flush_expanded();
    LocalExpansion expansion{};
    for (int i = 0; i < LocalExpansion::kTerms; ++i) {
      for (const float term : expansions_[i]) expansion.terms[i] += term;
    }
    for (std::uint32_t i = 0; i < count_; ++i)
      sums_[i] = sums_[i] + group_.acceleration_of(expansion, targets_[i].rounded);
  }

  void flush_quadrupoles() {
    multiply_adds_ += Cost::kQuadrupole * count_ * quadrupole_.count();
    quadrupole_.pad();
    const float offset = walk_.far_offset();
    for (std::uint32_t i = 0; i < count_; ++i) {
      sums_[i] = sums_[i] + quadrupole_.acceleration<R, kPotential>(targets_[i].rounded, offset);
    }
    quadrupole_.clear();
  }

  void flush_far() {
    multiply_adds_ += Cost::kPoint * count_ * far_.count();
    far_.pad();
    const float offset = walk_.far_offset();
    for (std::uint32_t i = 0; i < count_; ++i) {
      sums_[i] = sums_[i] + far_.point_acceleration<R, kPotential>(targets_[i].rounded, offset);
    }
    far_.clear();
  }

  void flush_near() {
    multiply_adds_ += Cost::kSoftened * count_ * near_.count();
    near_.pad();
    for (std::uint32_t i = 0; i < count_; ++i) {
      const std::uint32_t place = places_[i];
      sums_[i] = sums_[i] + near_.template softened_acceleration<R, kPotential>(
                                targets_[i].rounded, walk_.body_radius(place), place,
                                walk_.softening, targets_[i].remainder);
    }
    near_.clear();
  }

  QuadrupoleTile quadrupole_, expanded_;
  SourceTile far_;
  BasicSourceTile<kExtended> near_;
  Acceleration sums_[kGroupSize] = {};
  Extended<Vec3> targets_[kGroupSize];
  float expansions_[LocalExpansion::kTerms][kLanes] = {};
  std::uint32_t places_[kGroupSize];
  const Walk& walk_;
  std::uint32_t count_;
  float farthest_ = 0;
  std::uint64_t multiply_adds_ = 0;
  Group<R, kExtended> group_;
};

template <Range R, bool kPotential, bool kExtended>
void walk_groups(const Walk& walk) {
  const TreeView& tree = walk.tree;
  const int run = walk.plan.schedule == WalkSchedule::even
                      ? static_cast<int>(tree.group_count) / cpu_threads() + 1
                      : 4;
#pragma omp parallel for schedule(dynamic, run) if (tree.group_count > 16)
  for (std::uint32_t group = 0; group < tree.group_count; ++group) {
    const std::uint32_t first = tree.groups[group], end = tree.groups[group + 1];
    bool has_target = false;
    for (std::uint32_t place = first; place < end; ++place) has_target |= tree.is_target(place);
    if (has_target) GroupWalk<R, kPotential, kExtended>(walk, first, end).run();
  }
}

}  // namespace

void walk_on_cpu(const Walk& walk, Range range, Wanted wanted) {
  with_kind_of_walk(walk, range, wanted, [&]<Range R, bool kPotential, bool kExtended>() {
    walk_groups<R, kPotential, kExtended>(walk);
  });
}

}  // namespace gpusim
