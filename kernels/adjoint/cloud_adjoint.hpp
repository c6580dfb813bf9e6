#pragma once

#include <cstdint>

#include "kernels/physics/push.hpp"

// The derivatives of the deposit and of the gather, in units of cells. Fields are read as
// field(i, j, k), from the cloud's first node.

namespace gpusim::adjoint {

GPUSIM_HD float dot(const Vec3& a, const Vec3& b) {
  return fmaf(a.x, b.x, fmaf(a.y, b.y, a.z * b.z));
}

/// The derivatives of a cloud's weights by the particle's coordinate.
template <int Order>
struct AxisSlopes {
  float at[Order];

  /// The weights' first moment, d, is the distance past the central node.
  GPUSIM_HD explicit AxisSlopes(const AxisCloud<Order>& cloud) {
    if constexpr (Order == 2) {
      at[0] = -1;
      at[1] = 1;
    } else if constexpr (Order == 3) {
      const float d = cloud.weight[2] - cloud.weight[0];
      at[0] = d - 0.5F;
      at[1] = -2 * d;
      at[2] = d + 0.5F;
    } else {
      const float d = fmaf(2, cloud.weight[3], cloud.weight[2] - cloud.weight[0]);
      const float e = 1 - d;
      at[0] = -0.5F * e * e;
      at[1] = d * fmaf(1.5F, d, -2);
      at[2] = -e * fmaf(1.5F, e, -2);
      at[3] = 0.5F * d * d;
    }
  }
};

/// Sums the gradient of an interpolated field, a sheet of nodes of one k at a time.
template <int Order>
class GradientSum {
 public:
  GPUSIM_HD explicit GradientSum(const Cloud<Order>& cloud)
      : cloud_(cloud), x_(cloud.x), y_(cloud.y), z_(cloud.z) {}

  GPUSIM_HD void add(int i, int j, float value) {
    const float wx = cloud_.x.weight[i], wy = cloud_.y.weight[j];
    sheet_ = multiply_add(value, Vec3{x_.at[i] * wy, wx * y_.at[j], wx * wy}, sheet_);
  }

  GPUSIM_HD void end_sheet(int k) {
    const float wz = cloud_.z.weight[k];
    total_ = {fmaf(wz, sheet_.x, total_.x), fmaf(wz, sheet_.y, total_.y),
              fmaf(z_.at[k], sheet_.z, total_.z)};
    sheet_ = {};
  }

  [[nodiscard]] GPUSIM_HD const Vec3& total() const { return total_; }

 private:
  const Cloud<Order>& cloud_;
  AxisSlopes<Order> x_, y_, z_;
  Vec3 sheet_{};
  Vec3 total_{};
};

/// Of the field that the cloud interpolates, by the particle's position.
template <Loops Style, int Order, class Field>
GPUSIM_HD Vec3 cloud_gradient(const Cloud<Order>& cloud, const Field& field) {
  GradientSum<Order> sum(cloud);
  repeat<Order, Style>([&](int k) {
    repeat<Order * Order, Style>([&](int node) {
      sum.add(node / Order, node % Order, field(node / Order, node % Order, k));
    });
    sum.end_sheet(k);
  });
  return sum.total();
}

struct ForceAndTide {
  Vec3 force;  ///< That of cloud_force(), by which a kick is undone.
  Vec3 tide;   ///< The gradient of the force's product with a vector, in a fixed potential.
};

template <Loops Style, int Order, class Potential>
GPUSIM_HD ForceAndTide force_and_tide(const Cloud<Order>& cloud, const Vec3& along,
                                      const Potential& potential) {
  GradientSum<Order> tide(cloud);
  Vec3 force{};
  repeat<Order, Style>([&](int k) {
    Vec3 sheet{};
    repeat<Order * Order, Style>([&](int node) {
      const int i = node / Order, j = node % Order;
      const Vec3 at_node = node_force(potential, i, j, k);
      sheet = multiply_add(cloud.x.weight[i] * cloud.y.weight[j], at_node, sheet);
      tide.add(i, j, dot(along, at_node));
    });
    force = multiply_add(cloud.z.weight[k], sheet, force);
    tide.end_sheet(k);
  });
  return {force, tide.total()};
}

/// What a cloud's nodes along one axis weigh, in the turns from -1 to Order in which they are
/// taken. The first and the last are its arms. PCS's may be taken round from any `start`.
template <int Order>
class AxisTurns {
 public:
  GPUSIM_HD explicit AxisTurns(const AxisCloud<Order>& cloud, unsigned start = 0) : start_(start) {
    const auto own = [&](int node) {
      return is_inside(node) ? cloud.weight[is_inside(node) ? node : 0] : 0.0F;
    };
    repeat<Order>([&](int node) { weights_[node] = own(node); });
    repeat<Order + 2>([&](int n) { falls_[n] = own(n) - own(n - 2); });
    if constexpr (Order == 4) {
      rotate(weights_);
      rotate(falls_ + 1);
      const float low = falls_[0], high = falls_[5];
      falls_[0] = start % 2 == 1 ? high : low;
      falls_[5] = start % 2 == 1 ? low : high;
    }
  }

  GPUSIM_HD static bool is_inside(int turn) { return turn >= 0 && turn < Order; }

  /// It has the parity of start + turn.
  [[nodiscard]] GPUSIM_HD int node(int turn) const {
    if (is_inside(turn)) return static_cast<int>((start_ + turn) % Order);
    return start_ % 2 == 1 ? Order - 1 - turn : turn;
  }

  [[nodiscard]] GPUSIM_HD float weight(int turn) const {
    return is_inside(turn) ? weights_[is_inside(turn) ? turn : 0] : 0.0F;
  }

  /// The weight of the node after it, less that of the one before.
  [[nodiscard]] GPUSIM_HD float fall(int turn) const { return falls_[turn + 1]; }

 private:
  GPUSIM_HD void rotate(float* values) const {
    float once[4];
    repeat<4>([&](int n) { once[n] = (start_ & 1U) != 0 ? values[(n + 1) % 4] : values[n]; });
    repeat<4>([&](int n) { values[n] = (start_ & 2U) != 0 ? once[(n + 2) % 4] : once[n]; });
  }

  unsigned start_;
  float weights_[Order];
  float falls_[Order + 2];
};

template <int Order>
struct CloudTurns {
  AxisTurns<Order> x, y, z;

  GPUSIM_HD explicit CloudTurns(const Cloud<Order>& cloud, const Int3& start = {})
      : x(cloud.x, start.x), y(cloud.y, start.y), z(cloud.z, start.z) {}
};

/// Whole numbers for the turns along z from First on.
template <int First, int Count>
class ShareLine {
 public:
  template <class Share>
  GPUSIM_HD explicit ShareLine(const Share& share) {
    repeat<Count>([&](int n) { shares_[n] = static_cast<std::int32_t>(rintf(share(First + n))); });
  }

  /// Calls visit(turn, share).
  template <class Visit>
  GPUSIM_HD void for_each(const Visit& visit) const {
    repeat<Count>([&](int n) { visit(First + n, shares_[n]); });
  }

 private:
  std::int32_t shares_[Count];
};

/// The transpose of cloud_force(): calls add(i, j, line) for the turns along x and y, where the
/// ShareLine has the derivatives of force . along by the potential. None is above along's largest
/// component, and a node's has the same bits in whichever turn it comes.
template <Loops Style, int Order, class Add>
GPUSIM_HD void spread_force(const CloudTurns<Order>& turns, const Vec3& along, Add&& add) {
  const AxisTurns<Order>&x = turns.x, &y = turns.y, &z = turns.z;
  repeat<(Order + 2) * (Order + 2), Style>([&](int row) {
    const int i = row / (Order + 2) - 1, j = row % (Order + 2) - 1;
    const bool has_x = AxisTurns<Order>::is_inside(i), has_y = AxisTurns<Order>::is_inside(j);
    if (!has_x && !has_y) return;
    const float wx = x.weight(i), wy = y.weight(j);
    const float fx = along.x * x.fall(i), fy = along.y * y.fall(j);
    if (!has_x || !has_y) {
      const float across = has_x ? wx * fy : fx * wy;
      add(i, j, ShareLine<0, Order>([&](int k) { return across * z.weight(k); }));
      return;
    }
    const float across = fmaf(fx, wy, wx * fy), lengthwise = wx * wy * along.z;
    add(i, j, ShareLine<-1, Order + 2>([&](int k) {
          const float by_z = lengthwise * z.fall(k);
          return AxisTurns<Order>::is_inside(k) ? fmaf(across, z.weight(k), by_z) : by_z;
        }));
  });
}

}  // namespace gpusim::adjoint
