#include <algorithm>
#include <span>

#include "kernels/pairs/source_batch.hpp"

// A thread walks the tree for one group. It copies a batch of nodes or bodies into an array for
// each of their words, judges those in its vector registers, and then lists what it takes.

namespace gpusim {
namespace {

/// What a thread keeps from one group to the next, so that it need not be cleared.
struct ThreadScratch {
  SourceBatch batch;
  IndexList<kSourceBatch*(kDeepestTree + 2)> stack;
  IndexList<kGroupSize> targets;
  IndexList<1024> frontier;
  IndexList<kSourceBatch> leaves, quadrupoles, expanded;
};

template <Range R, bool kPotential, bool kExtended>
class GroupWalk {
 public:
  /// For the targets that the scratch lists.
  GroupWalk(const Walk& walk, ThreadScratch& scratch)
      : walk_(walk),
        scratch_(scratch),
        batch_(scratch.batch),
        places_(scratch.targets.items),
        count_(static_cast<std::uint32_t>(scratch.targets.count)),
        group_(surround()) {
    for (std::uint32_t i = 0; i < count_; ++i) {
      targets_[i] =
          group_.local(walk.tree.body_array[places_[i]].position, walk.tree.remainders, places_[i]);
    }
  }

  void run() {
    if (farthest_ < walk_.hollow) return;
    find_frontier();
    while (scratch_.stack.count + scratch_.frontier.count > 0) {
      batch_.size = 0;
      fetch_nodes(scratch_.stack.pop(kSourceBatch));
      fetch_nodes(scratch_.frontier.pop(kSourceBatch - batch_.size));
      judge_nodes();
    }
    flush_quadrupoles();
    flush_far();
    flush_near();
    if (has_expansion_) add_expansion();
    for (std::uint32_t i = 0; i < count_; ++i) walk_.store<kPotential>(places_[i], sums_[i]);
    walk_.tally(places_[0], multiply_adds_);
  }

 private:
  using Cost = WalkCost<R>;

  Group<R, kExtended> surround() {
    Vec3 low = walk_.tree.body_array[places_[0]].position;
    Vec3 high = low;
    SofteningRadii radii{INFINITY, 0};
    for (const std::uint32_t place : std::span(places_, count_)) {
      low = lesser(low, walk_.tree.body_array[place].position);
      high = greater(high, walk_.tree.body_array[place].position);
      const float radius = walk_.body_radius(place);
      radii = {lesser(radii.least, radius), greater(radii.largest, radius)};
    }
    farthest_ = greater(largest_coordinate(low), largest_coordinate(high));
    return {walk_, low, high, radii};
  }

  /// Calls work(i) for the batch's sources, and for some stale ones that fill the last vector.
  template <class Work>
  [[gnu::flatten]] void for_batch(Work work) const {
    const int size = batch_.padded_size();
#pragma omp simd simdlen(kLanes)
    for (int i = 0; i < size; ++i) work(i);
  }

  /// Turns the batch's positions into the walk's.
  void make_local(const Vec3* remainders) {
    if constexpr (kExtended) {
      for (int i = 0; i < batch_.size; ++i) {
        const Extended<Vec3> at = group_.local(batch_.body(i).position, remainders, batch_.name[i]);
        batch_.move(i, at.rounded);
        batch_.remainder[i] = at.remainder;
      }
    } else if constexpr (R == Range::cut) {
      for_batch([&](int i) { batch_.move(i, group_.local(batch_.body(i).position)); });
    }
  }

  void fetch_nodes(std::span<const std::uint32_t> indices) {
    multiply_adds_ += Cost::kJudge * indices.size();
    const NodeArray nodes = walk_.tree.node_array;
    for (const std::uint32_t index : indices) {
      const TreeNode node = nodes[index];
      const std::int64_t i = batch_.size;
      batch_.radius[i] = node.radius;
      batch_.error[i] = node.error;
      batch_.first[i] = node.first;
      batch_.count[i] = node.count;
      batch_.add(index, node.centre);
    }
  }

  void push_children(int opens, std::uint32_t first) {
    scratch_.stack.add_if(opens, first);
    scratch_.stack.add_if(opens, first + 1);
  }

  /// A frontier that outgrows its list still gives the force, but the walk must then start anew.
  void find_frontier() {
    auto& frontier = scratch_.frontier;
    const Vec3 middle = targets_[count_ / 2].rounded;
    RoughForce rough{};
    bool is_listed = true;
    push_children(1, 0);
    while (scratch_.stack.count > 0) {
      batch_.size = 0;
      fetch_nodes(scratch_.stack.pop(kSourceBatch));
      make_local(walk_.tree.node_remainders);
      for_batch([&](int i) {
        const auto [acts, touches] = group_.reach(batch_.node(i));
        batch_.opens[i] = static_cast<int>(touches) & static_cast<int>(batch_.count[i] == 0);
        batch_.is_point[i] = static_cast<int>(acts) - batch_.opens[i];
      });
      if (frontier.count + kSourceBatch >= std::ssize(frontier.items)) {
        is_listed = false;
        frontier.count = 0;
      }
      for (int i = 0; i < batch_.size; ++i) {
        push_children(batch_.opens[i], batch_.first[i]);
        frontier.add_if(batch_.is_point[i], batch_.name[i]);
      }
      add_roughly(rough, middle);
    }
    group_.set_force(rough);
    if (is_listed) return;
    frontier.count = 0;
    push_children(1, 0);
  }

  /// For the batch's nodes that are on the frontier.
  void add_roughly(RoughForce& rough, const Vec3& target) {
    for_batch([&](int i) {
      const RoughForce part = group_.rough_force(batch_.node(i), target);
      batch_.move(i, part.sum);
      batch_.radius[i] = part.magnitudes;
      batch_.error[i] = part.unsplit;
    });
    for (int i = 0; i < batch_.size; ++i) scratch_.leaves.add_if(batch_.is_point[i], i);
    for (const std::uint32_t each : scratch_.leaves.pop(kSourceBatch)) {
      const int i = static_cast<int>(each);
      rough = {multiply_add(1, batch_.body(i).position, rough.sum),
               rough.magnitudes + batch_.radius[i], rough.unsplit + batch_.error[i]};
    }
  }

  void judge_nodes() {
    for (int i = 0; walk_.softening.is_mixed() && i < batch_.size; ++i) {
      const SofteningRadii radii = walk_.node_radii(batch_.name[i]);
      batch_.least_softening[i] = radii.least;
      batch_.softening[i] = radii.largest;
    }
    make_local(walk_.tree.node_remainders);
    for_batch([&](int i) {
      batch_.rule(i, group_.template judge<!kPotential>(
                         batch_.node(i), {batch_.least_softening[i], batch_.softening[i]}));
    });
    int points = 0;
    for (int i = 0; i < batch_.size; ++i) {
      const int is_leaf = static_cast<int>(batch_.count[i] > 0);
      push_children(batch_.opens[i] & (1 - is_leaf), batch_.first[i]);
      scratch_.leaves.add_if(batch_.opens[i] & is_leaf, i);
      scratch_.quadrupoles.add_if(batch_.is_quadrupole[i], i);
      scratch_.expanded.add_if(batch_.is_expanded[i], i);
      points |= batch_.is_point[i] | batch_.is_softened[i];
    }
    take_nodes(scratch_.quadrupoles.pop(kSourceBatch), quadrupole_, [&] { flush_quadrupoles(); });
    take_nodes(scratch_.expanded.pop(kSourceBatch), expanded_, [&] { flush_expanded(); });
    has_expansion_ = has_expansion_ || expanded_.count() > 0;
    if (points != 0) {
      std::fill_n(batch_.name, batch_.size, kNoBody);
      take_points();
    }
    open_leaves(scratch_.leaves.pop(kSourceBatch));
  }

  template <class Flush>
  void take_nodes(std::span<const std::uint32_t> chosen, QuadrupoleTile& tile, Flush flush) {
    for (const std::uint32_t i : chosen) {
      if (tile.is_full()) flush();
      tile.add(batch_.body(static_cast<int>(i)), walk_.quadrupole<R>(batch_.name[i]));
    }
  }

  /// Their bodies replace the batch's nodes, all but the ranges.
  void open_leaves(std::span<const std::uint32_t> leaves) {
    const BodyArray bodies = walk_.tree.body_array;
    batch_.size = 0;
    for (const std::uint32_t leaf : leaves) {
      if (batch_.size > kSourceBatch - kLeafSize) judge_bodies();
      const std::uint32_t first = batch_.first[leaf], end = first + batch_.count[leaf];
      for (std::uint32_t place = first; place < end; ++place) batch_.add(place, bodies[place]);
    }
    judge_bodies();
  }

  void judge_bodies() {
    for (int i = 0; walk_.softening.is_mixed() && i < batch_.size; ++i)
      batch_.softening[i] = walk_.body_radius(batch_.name[i]);
    make_local(walk_.tree.remainders);
    for_batch([&](int i) {
      const Ruling ruling = group_.judge_body(batch_.body(i).position, batch_.softening[i]);
      batch_.is_point[i] = static_cast<int>(ruling.is_point);
      batch_.is_softened[i] = static_cast<int>(ruling.is_softened);
    });
    take_points();
    batch_.size = 0;
  }

  void take_points() {
    if (!far_.has_room_for(kSourceBatch)) flush_far();
    if (!near_.has_room_for(kSourceBatch)) flush_near();
    IndexList<kSourceBatch> softened;
    for (int i = 0; i < batch_.size; ++i) {
      far_.add_point_if(batch_.is_point[i], batch_.body(i));
      softened.add_if(batch_.is_softened[i], i);
    }
    for (const std::uint32_t i : softened.pop(kSourceBatch)) {
      near_.add(batch_.body(static_cast<int>(i)), batch_.softening[i], batch_.name[i],
                batch_.remainder[i]);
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
    const OneSpline<R> spline(walk_.scale * walk_.softening.radii[0]);
    for (std::uint32_t i = 0; i < count_; ++i) {
      const auto& [at, remainder] = targets_[i];
      const float radius = walk_.body_radius(places_[i]);
      if (kPotential || walk_.softening.is_plummer) {
        sums_[i] = sums_[i] + near_.template softened_acceleration<R, kPotential>(
                                  at, radius, places_[i], walk_.softening, remainder);
      } else {
        sums_[i] = sums_[i] + (walk_.softening.is_mixed()
                                   ? near_.template spline_acceleration<R>(at, radius, remainder)
                                   : near_.spline_acceleration(at, spline, remainder));
      }
    }
    near_.clear();
  }

  QuadrupoleTile quadrupole_, expanded_;
  SourceTile far_;
  BasicSourceTile<kExtended> near_;
  Acceleration sums_[kGroupSize] = {};
  Extended<Vec3> targets_[kGroupSize];
  float expansions_[LocalExpansion::kTerms][kLanes] = {};
  const Walk& walk_;
  ThreadScratch& scratch_;
  SourceBatch& batch_;
  const std::uint32_t* places_;
  std::uint32_t count_;
  float farthest_ = 0;
  bool has_expansion_ = false;
  std::uint64_t multiply_adds_ = 0;
  Group<R, kExtended> group_;
};

template <Range R, bool kPotential, bool kExtended>
void walk_groups(const Walk& walk) {
  const std::uint32_t groups = *walk.tree.group_count;
  const int run =
      walk.plan.schedule == WalkSchedule::even ? static_cast<int>(groups) / cpu_threads() + 1 : 4;
#pragma omp parallel if (groups > 16)
  {
    ThreadScratch scratch;
    std::ranges::fill(scratch.batch.softening, walk.scale * walk.softening.radii[0]);
    std::ranges::fill(scratch.batch.least_softening, walk.scale * walk.softening.radii[0]);
#pragma omp for schedule(dynamic, run) nowait
    for (std::uint32_t group = 0; group < groups; ++group) {
      for (int which = 0; which < walk.parts(); ++which) {
        const GroupPart part = walk.part(walk.tree.groups[group], which);
        scratch.targets.count = 0;
        for (std::uint32_t place = part.group.first; place < part.group.end; ++place)
          scratch.targets.add_if(static_cast<int>(walk.is_target(place, part)), place);
        if (scratch.targets.count > 0) GroupWalk<R, kPotential, kExtended>(walk, scratch).run();
      }
    }
  }
}

}  // namespace

void walk_on_cpu(const Walk& walk, Range range, Wanted wanted) {
  with_kind_of_walk(walk, range, wanted, [&]<Range R, bool kPotential, bool kExtended>() {
    walk_groups<R, kPotential, kExtended>(walk);
  });
}

}  // namespace gpusim
