#pragma once

#include "kernels/pairs/walk_rules.hpp"

namespace gpusim {

/// The bodies of an isolated tree that are nearest to a point, nearest first. It passes over those
/// that have no mass there, and so may find fewer than `kMost`.
template <int kMost>
struct NearestBodies {
  int count = 0;
  Row rows[kMost] = {};
  float squares[kMost] = {};  ///< Of their distances.

  /// The search is quick if the body at the place `hint` is near the point.
  GPUSIM_HD NearestBodies(const TreeView& tree, const Extended<Vec3>& point, Row except,
                          std::int64_t hint) {
    const auto square_to = [&](const Vec3& at, const Vec3* remainders, std::uint32_t index) {
      const Extended<Vec3> other{at, remainders == nullptr ? Vec3{} : remainders[index]};
      return squared_length(other - point);
    };
    const auto gap_to = [&](std::uint32_t index) {
      const TreeNode node = tree.nodes[index];
      if (node.centre.mass == 0) return INFINITY;
      return sqrtf(square_to(node.centre.position, tree.node_remainders, index)) - node.radius;
    };
    const auto consider = [&](std::uint32_t place) {
      const Body body = tree.bodies[place];
      const float square = square_to(body.position, tree.remainders, place);
      if (is_near_enough(square) && body.mass > 0 && tree.row(place) != except)
        insert(tree.row(place), square);
    };
    // The neighbours in the tree's order come first, so that most nodes are too far from the start.
    const auto first = static_cast<std::uint32_t>(hint > kMost ? hint - kMost : 0);
    const std::uint32_t end = first + 2 * kMost + 1;
    for (std::uint32_t place = first; place < end && place < tree.own_count; ++place)
      consider(place);

    struct Visit {
      std::uint32_t index;
      float gap;
    } stack[kDeepestTree + 2];
    int top = 0;
    stack[top++] = {0, gap_to(0)};
    while (top > 0) {
      const Visit visit = stack[--top];
      if (!is_near_enough(visit.gap > 0 ? visit.gap * visit.gap : 0)) continue;
      const TreeNode node = tree.nodes[visit.index];
      if (node.count == 0) {
        const Visit a{node.first, gap_to(node.first)}, b{node.first + 1, gap_to(node.first + 1)};
        stack[top++] = a.gap < b.gap ? b : a;
        stack[top++] = a.gap < b.gap ? a : b;
      }
      for (std::uint32_t place = node.first; place < node.first + node.count; ++place) {
        if (place < first || place >= end) consider(place);
      }
    }
  }

  /// The cube of the distance to the farthest. It is not zero.
  [[nodiscard]] GPUSIM_HD float cubed_radius() const {
    const float radius = greater(count > 0 ? sqrtf(squares[count - 1]) : 0, kLeastSofteningRadius);
    return radius * radius * radius;
  }

 private:
  [[nodiscard]] GPUSIM_HD bool is_near_enough(float square) const {
    return square < (count < kMost ? INFINITY : squares[kMost - 1]);
  }

  GPUSIM_HD void insert(Row row, float square) {
    int i = count < kMost ? count++ : kMost - 1;
    for (; i > 0 && squares[i - 1] > square; --i) {
      rows[i] = rows[i - 1];
      squares[i] = squares[i - 1];
    }
    rows[i] = row;
    squares[i] = square;
  }
};

}  // namespace gpusim
