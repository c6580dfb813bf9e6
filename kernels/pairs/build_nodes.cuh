#pragma once

#include "kernels/backend/atomics.hpp"
#include "kernels/pairs/tree.hpp"
#include "kernels/pairs/tree_keys.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// What a node knows of its bodies.
struct NodeMoments {
  Body centre;
  NodeDetail detail;
  float radius;
  Vec3 remainder{};  ///< Of the centre, if it is extended.

  [[nodiscard]] GPUSIM_HD Extended<Vec3> position() const { return {centre.position, remainder}; }
};

/// Climbs from a leaf, as in Apetrei (2014). A range of leaves joins the neighbour with which it
/// shares more bits. The first of two siblings to arrive stops, and the second makes the parent.
/// On the way it lists the groups: the largest nodes that are small enough, if they have a target.
template <bool kExtended>
struct BuildNodes {
  TreeView tree;
  const std::uint8_t* kinships;
  const std::uint32_t* leaves;
  std::uint32_t last_leaf;
  Softening softening;
  std::uint32_t* meetings;  ///< Between each leaf and the next: 1 + the far end of the first there.
  std::uint8_t* targets_below;  ///< By node; kNoGroup for one that is too large.
  Vec3* remainders;
  bool is_periodic;
  int group_size;
  TargetGroup* groups;
  std::uint32_t* group_count;

  static constexpr int kNoGroup = 255;

  GPUSIM_HD void operator()(std::int64_t leaf) const {
    auto left = static_cast<std::uint32_t>(leaf);
    std::uint32_t right = left;
    std::uint32_t first = leaves[leaf];
    std::uint32_t count = leaves[leaf + 1] - first;
    NodeMoments sum = of_leaf(first, first + count);
    int targets = 0;
    for (std::uint32_t i = 0; i < count; ++i) targets += tree.is_target(first + i) ? 1 : 0;

    while (left > 0 || right < last_leaf) {
      const bool is_left = left == 0 || (right < last_leaf && kinships[right] > kinships[left - 1]);
      const std::uint32_t gap = is_left ? right : left - 1;
      const std::uint32_t node = 2 * (gap + 1) + (is_left ? 0 : 1);
      store(node, sum, first, count);
      targets_below[node] = static_cast<std::uint8_t>(targets);
      const std::uint32_t met = atomic_hand_over(meetings[gap], 1 + (is_left ? left : right));
      if (met == 0) return;
      (is_left ? right : left) = met - 1;

      const TreeNode other = tree.node_array[node ^ 1U];
      const NodeMoments sibling{other.centre, tree.node_array.detail(node ^ 1U), other.radius,
                                kExtended ? remainders[node ^ 1U] : Vec3{}};
      // Copies stay in registers; a choice between references would put both in local memory.
      NodeMoments lower = sum, upper = sibling;
      if (!is_left) {
        lower = sibling;
        upper = sum;
      }
      sum = joined(lower, upper);
      const int others = targets_below[node ^ 1U];
      targets = grouped(left, gap, right, is_left ? targets : others, is_left ? others : targets);
      first = 2 * (gap + 1);
      count = 0;
    }
    store(0, sum, first, count);
    store(1, {}, 0, 0);
    list_group(0, last_leaf, targets);
  }

  /// The targets of the parent of the leaves up to `gap` and of those after it. If it is too large
  /// for a group, its children are listed.
  [[nodiscard]] GPUSIM_HD int grouped(std::uint32_t left, std::uint32_t gap, std::uint32_t right,
                                      int lower, int upper) const {
    if (lower + upper <= group_size && kinships[gap] >= kQuarterBits &&
        leaves[right + 1] - leaves[left] <= kMostBodiesInGroup) {
      return lower + upper;
    }
    list_group(left, gap, lower);
    list_group(gap + 1, right, upper);
    return kNoGroup;
  }

  GPUSIM_HD void list_group(std::uint32_t left, std::uint32_t right, int targets) const {
    if (targets > 0 && targets != kNoGroup)
      groups[take_ticket(group_count, 0)] = {leaves[left], leaves[right + 1]};
  }

  [[nodiscard]] GPUSIM_HD static Vec3 separation(const Extended<Vec3>& to,
                                                 const Extended<Vec3>& from) {
    return kExtended ? to - from : to.rounded - from.rounded;
  }

  /// A centre is found from the heaviest part, so that a light far one does not round it away.
  GPUSIM_HD void place_centre(NodeMoments& sum, const Extended<Vec3>& heaviest,
                              const Vec3& shift) const {
    if constexpr (kExtended) {
      const Extended<Vec3> wide{heaviest.rounded, multiply_add(1, shift, heaviest.remainder)};
      const Extended<Vec3> centre = split_each(in_doubles(wide), [&](double x) {
        return is_periodic ? split_on_grid(x) : split_coordinate(x);
      });
      sum.centre.position = centre.rounded;
      sum.remainder = centre.remainder;
    } else {
      sum.centre.position = multiply_add(1, shift, heaviest.rounded);
    }
  }

  GPUSIM_HD static void add_moment(Quadrupole& sum, float mass, const Vec3& d) {
    sum = {multiply_add(mass, Vec3{d.x * d.x, d.y * d.y, d.z * d.z}, sum.squares),
           multiply_add(mass, Vec3{d.y * d.z, d.z * d.x, d.x * d.y}, sum.products)};
  }

  /// The box keeps the radius tight: that of two balls together grows too fast from level to level.
  GPUSIM_HD static void enclose(NodeMoments& sum, float radius, const Vec3& below,
                                const Vec3& above) {
    sum.radius = lesser(radius, sqrtf(squared_length(greater(below, above))));
    const float per_length = 255 / greater(sum.radius, 0x1p-100F);
    const auto coded = [&](float length) {
      return static_cast<std::uint8_t>(lesser(greater(length, 0) * per_length + 1, 255));
    };
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      sum.detail.below[axis] = coded(below[axis]);
      sum.detail.above[axis] = coded(above[axis]);
    }
  }

  /// Of a child's box, from a centre that lies at `offset` beyond the child's, along the sides.
  [[nodiscard]] GPUSIM_HD static Vec3 extent(const std::uint8_t (&sides)[3], float radius,
                                             const Vec3& offset) {
    const Vec3 coded{static_cast<float>(sides[0]), static_cast<float>(sides[1]),
                     static_cast<float>(sides[2])};
    return multiply_add(radius * (1.0F / 255), coded, Vec3{}) - offset;
  }

  GPUSIM_HD void add_softenings(NodeDetail& detail, std::uint8_t least, std::uint8_t most) const {
    if (softening.radii[least] < softening.radii[detail.least_softened])
      detail.least_softened = least;
    if (softening.radii[most] > softening.radii[detail.most_softened]) detail.most_softened = most;
  }

  [[nodiscard]] GPUSIM_HD std::uint8_t softening_range(std::uint32_t place) const {
    const float radius = softening.softening_radius(tree.row(place));
    std::uint8_t range = 0;
    while (softening.radii[range] != radius) ++range;
    return range;
  }

  [[nodiscard]] GPUSIM_HD NodeMoments of_leaf(std::uint32_t first, std::uint32_t end) const {
    const auto position = [&](std::uint32_t place) {
      return Extended<Vec3>{tree.body_array[place].position,
                            kExtended ? tree.remainders[place] : Vec3{}};
    };
    const auto mass = [&](std::uint32_t place) { return tree.body_array[place].mass; };
    NodeMoments sum{};
    std::uint32_t heaviest = first;
    float most = 0;
    for (std::uint32_t place = first; place < end; ++place) {
      sum.centre.mass += mass(place);
      heaviest = mass(place) > most ? place : heaviest;
      most = greater(most, mass(place));
    }
    if (sum.centre.mass == 0) return sum;

    const Extended<Vec3> origin = position(heaviest);
    const float per_mass = 1 / sum.centre.mass;
    Vec3 shift{};
    for (std::uint32_t place = first; place < end; ++place)
      shift = multiply_add(mass(place) * per_mass, separation(position(place), origin), shift);
    place_centre(sum, origin, shift);

    if (softening.is_mixed())
      sum.detail.least_softened = sum.detail.most_softened = softening_range(heaviest);
    float farthest = 0;
    Vec3 low{}, high{};
    for (std::uint32_t place = first; place < end; ++place) {
      if (mass(place) == 0) continue;
      const Vec3 d = separation(position(place), sum.position());
      add_moment(sum.detail.quadrupole, mass(place), d);
      farthest = greater(farthest, squared_length(d));
      low = lesser(low, d);
      high = greater(high, d);
      if (softening.is_mixed())
        add_softenings(sum.detail, softening_range(place), softening_range(place));
    }
    enclose(sum, sqrtf(farthest), Vec3{} - low, high);
    return sum;
  }

  [[nodiscard]] GPUSIM_HD NodeMoments joined(const NodeMoments& a, const NodeMoments& b) const {
    if (b.centre.mass == 0) return a;
    if (a.centre.mass == 0) return b;
    NodeMoments sum = a;
    sum.centre.mass = a.centre.mass + b.centre.mass;
    const float share_of_a = a.centre.mass / sum.centre.mass;
    const float share_of_b = b.centre.mass / sum.centre.mass;
    const Vec3 d = separation(b.position(), a.position());
    const Vec3 from_a = multiply_add(share_of_b, d, Vec3{});
    const Vec3 from_b = multiply_add(-share_of_a, d, Vec3{});
    const bool is_a = share_of_b <= 0.5F;
    place_centre(sum, is_a ? a.position() : b.position(), is_a ? from_a : from_b);

    Quadrupole& quadrupole = sum.detail.quadrupole;
    quadrupole = {multiply_add(1, b.detail.quadrupole.squares, quadrupole.squares),
                  multiply_add(1, b.detail.quadrupole.products, quadrupole.products)};
    add_moment(quadrupole, a.centre.mass * share_of_b, d);
    if (softening.is_mixed())
      add_softenings(sum.detail, b.detail.least_softened, b.detail.most_softened);

    const float distance = sqrtf(squared_length(d));
    enclose(sum,
            greater(fmaf(share_of_b, distance, a.radius), fmaf(share_of_a, distance, b.radius)),
            greater(extent(a.detail.below, a.radius, Vec3{} - from_a),
                    extent(b.detail.below, b.radius, Vec3{} - from_b)),
            greater(extent(a.detail.above, a.radius, from_a),
                    extent(b.detail.above, b.radius, from_b)));
    return sum;
  }

  GPUSIM_HD void store(std::uint32_t index, const NodeMoments& sum, std::uint32_t first,
                       std::uint32_t count) const {
    // A node acts with the largest of its Plummer lengths, which is an error too.
    float error = sum.detail.quadrupole.trace();
    if (softening.is_plummer && sum.detail.least_softened != sum.detail.most_softened) {
      const float most = softening.radii[sum.detail.most_softened];
      error = fmaf(2 * most * most, sum.centre.mass, error);
    }
    tree.node_array.store(index, {sum.centre, sum.radius, error, first, count}, sum.detail);
    if constexpr (kExtended) remainders[index] = sum.remainder;
  }
};

}  // namespace gpusim
