#pragma once

#include "kernels/pairs/tree.hpp"
#include "kernels/pairs/tree_keys.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

// To 2 ulps on a GPU, where the exact ones would take most of the time from child to parent.
GPUSIM_HD float quick_root(float x) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return sqrtf(x);
#endif
}

GPUSIM_HD float quick_ratio(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

/// What a node knows of its bodies.
struct NodeMoments {
  Body centre;
  NodeDetail detail;
  float radius;
  Vec3 remainder{};  ///< Of the centre, if it is extended.

  [[nodiscard]] GPUSIM_HD Extended<Vec3> position() const { return {centre.position, remainder}; }
};

/// Finds the moments of a tree's nodes, and keeps them in its arrays.
template <bool kExtended>
struct MomentFinder {
  TreeView tree;
  Softening softening;
  Vec3* remainders;
  bool is_periodic;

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
    sum.radius = lesser(radius, quick_root(squared_length(greater(below, above))));
    const float per_length = quick_ratio(255, greater(sum.radius, 0x1p-100F));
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

  /// Its bodies are all loaded at once. The last is repeated without its mass to fill the leaf.
  [[nodiscard]] GPUSIM_HD NodeMoments of_leaf(std::uint32_t first, std::uint32_t end) const {
    const auto place = [&](int i) { return first + i < end ? first + i : end - 1; };
    Body bodies[kLeafSize];
    GPUSIM_UNROLL
    for (int i = 0; i < kLeafSize; ++i) bodies[i] = tree.body_array[place(i)];
    const auto position = [&](const Body& body, int i) {
      return Extended<Vec3>{body.position, kExtended ? tree.remainders[place(i)] : Vec3{}};
    };
    NodeMoments sum{};
    Body heaviest{};
    int heaviest_at = 0;
    GPUSIM_UNROLL
    for (int i = 0; i < kLeafSize; ++i) {
      if (first + i >= end) bodies[i].mass = 0;
      sum.centre.mass += bodies[i].mass;
      heaviest_at = bodies[i].mass > heaviest.mass ? i : heaviest_at;
      if (bodies[i].mass > heaviest.mass) heaviest = bodies[i];
    }
    if (sum.centre.mass == 0) return sum;

    const Extended<Vec3> origin = position(heaviest, heaviest_at);
    const float per_mass = quick_ratio(1, sum.centre.mass);
    Vec3 shift{};
    GPUSIM_UNROLL
    for (int i = 0; i < kLeafSize; ++i) {
      shift = multiply_add(bodies[i].mass * per_mass, separation(position(bodies[i], i), origin),
                           shift);
    }
    place_centre(sum, origin, shift);

    if (softening.is_mixed()) {
      sum.detail.least_softened = sum.detail.most_softened = softening_range(place(heaviest_at));
    }
    float farthest = 0;
    Vec3 low{}, high{};
    GPUSIM_UNROLL
    for (int i = 0; i < kLeafSize; ++i) {
      if (bodies[i].mass == 0) continue;
      const Vec3 d = separation(position(bodies[i], i), sum.position());
      add_moment(sum.detail.quadrupole, bodies[i].mass, d);
      farthest = greater(farthest, squared_length(d));
      low = lesser(low, d);
      high = greater(high, d);
      if (softening.is_mixed())
        add_softenings(sum.detail, softening_range(place(i)), softening_range(place(i)));
    }
    enclose(sum, quick_root(farthest), Vec3{} - low, high);
    return sum;
  }

  [[nodiscard]] GPUSIM_HD NodeMoments joined(const NodeMoments& a, const NodeMoments& b) const {
    if (b.centre.mass == 0) return a;
    if (a.centre.mass == 0) return b;
    NodeMoments sum = a;
    sum.centre.mass = a.centre.mass + b.centre.mass;
    const float share_of_a = quick_ratio(a.centre.mass, sum.centre.mass);
    const float share_of_b = quick_ratio(b.centre.mass, sum.centre.mass);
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

    const float distance = quick_root(squared_length(d));
    enclose(sum,
            greater(fmaf(share_of_b, distance, a.radius), fmaf(share_of_a, distance, b.radius)),
            greater(extent(a.detail.below, a.radius, Vec3{} - from_a),
                    extent(b.detail.below, b.radius, Vec3{} - from_b)),
            greater(extent(a.detail.above, a.radius, from_a),
                    extent(b.detail.above, b.radius, from_b)));
    return sum;
  }

  [[nodiscard]] GPUSIM_HD NodeMoments load(std::uint32_t index) const {
    const TreeNode node = tree.node_array[index];
    return {node.centre, tree.node_array.detail(index), node.radius,
            kExtended ? remainders[index] : Vec3{}};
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
