#pragma once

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

/// The transpose of cloud_force(): calls add(i, j, k, the derivative of force . along by the
/// potential there), with indices from -1 to Order. None is above 3 times along's largest
/// component.
template <Loops Style, int Order, class Add>
GPUSIM_HD void spread_force(const Cloud<Order>& cloud, const Vec3& along, Add&& add) {
  const auto is_inside = [](int node) { return node >= 0 && node < Order; };
  const auto weight = [&](const AxisCloud<Order>& axis, int node) {
    return is_inside(node) ? axis.weight[is_inside(node) ? node : 0] : 0.0F;
  };
  const auto fall = [&](const AxisCloud<Order>& axis, int node) {
    return weight(axis, node + 1) - weight(axis, node - 1);
  };
  repeat<(Order + 2) * (Order + 2), Style>([&](int row) {
    const int i = row / (Order + 2) - 1, j = row % (Order + 2) - 1;
    if (!is_inside(i) && !is_inside(j)) return;
    const float wx = weight(cloud.x, i), wy = weight(cloud.y, j);
    const float fx = along.x * fall(cloud.x, i), fy = along.y * fall(cloud.y, j);
    if (!is_inside(i) || !is_inside(j)) {
      const float across = is_inside(i) ? wx * fy : fx * wy;
      repeat<Order, Style>([&](int k) { add(i, j, k, across * cloud.z.weight[k]); });
      return;
    }
    const float across = fmaf(fx, wy, wx * fy), lengthwise = wx * wy * along.z;
    repeat<Order + 2, Style>([&](int node) {
      const int k = node - 1;
      add(i, j, k, fmaf(across, weight(cloud.z, k), lengthwise * fall(cloud.z, k)));
    });
  });
}

}  // namespace gpusim::adjoint
