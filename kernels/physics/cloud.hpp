#pragma once

#include <cmath>
#include <stdexcept>
#include <type_traits>

#include "kernels/physics/mesh_geometry.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// The nodes that a particle touches along one axis. Order is 2 for CIC, 3 for TSC, 4 for PCS.
template <int Order>
struct AxisCloud {
  int first;  ///< Not wrapped: from -1 to side.
  float weight[Order];
  float past = 0;  ///< How many cells the particle lies past its central node.
};

/// The node nearest below `u`, or for an odd order nearest to it. `u` is in cells.
template <int Order>
GPUSIM_HD float central_node(float u) {
  return floorf(Order % 2 == 1 ? u + 0.5F : u);
}

template <int Order>
GPUSIM_HD int first_node(float u) {
  return static_cast<int>(central_node<Order>(u)) - (Order - 1) / 2;
}

/// For a particle that is `d` cells past its central node.
template <int Order>
GPUSIM_HD AxisCloud<Order> axis_cloud_from(int first, float d) {
  if constexpr (Order == 2) {
    return {first, {1 - d, d}, d};
  } else if constexpr (Order == 3) {
    const float below = 0.5F - d;
    const float above = 0.5F + d;
    return {first, {0.5F * below * below, fmaf(-d, d, 0.75F), 0.5F * above * above}, d};
  } else {
    const float e = 1 - d;
    return {first,
            {e * e * e * (1.0F / 6), fmaf(d * d, fmaf(0.5F, d, -1.0F), 2.0F / 3),
             fmaf(e * e, fmaf(0.5F, e, -1.0F), 2.0F / 3), d * d * d * (1.0F / 6)},
            d};
  }
}

template <int Order>
GPUSIM_HD AxisCloud<Order> axis_cloud(float u) {
  return axis_cloud_from<Order>(first_node<Order>(u), u - central_node<Order>(u));
}

/// The nodes are those of the rounded coordinate, so that slabs and their ghosts serve both.
template <int Order>
GPUSIM_HD AxisCloud<Order> axis_cloud(float rounded, float remainder, float cells_per_length) {
  const float u = rounded * cells_per_length;
  const float d =
      fmaf(remainder, cells_per_length, fmaf(rounded, cells_per_length, -central_node<Order>(u)));
  // Just past a node, only CIC's weights would be negative.
  return axis_cloud_from<Order>(first_node<Order>(u), Order > 2 ? d : d < 0 ? 0 : d > 1 ? 1 : d);
}

template <int Order>
struct Cloud {
  AxisCloud<Order> x, y, z;

  GPUSIM_HD Cloud(const Vec3& position, const MeshGeometry& mesh)
      : x(axis_cloud<Order>(position.x * mesh.cells_per_length)),
        y(axis_cloud<Order>(position.y * mesh.cells_per_length)),
        z(axis_cloud<Order>(position.z * mesh.cells_per_length)) {}

  GPUSIM_HD Cloud(const Extended<Vec3>& at, const MeshGeometry& mesh)
      : x(axis_cloud<Order>(at.rounded.x, at.remainder.x, mesh.cells_per_length)),
        y(axis_cloud<Order>(at.rounded.y, at.remainder.y, mesh.cells_per_length)),
        z(axis_cloud<Order>(at.rounded.z, at.remainder.z, mesh.cells_per_length)) {}

  GPUSIM_HD Cloud(const AxisCloud<Order>& along_x, const AxisCloud<Order>& along_y,
                  const AxisCloud<Order>& along_z)
      : x(along_x), y(along_y), z(along_z) {}

  [[nodiscard]] GPUSIM_HD Int3 first() const { return {x.first, y.first, z.first}; }
};

/// The cloud of the particle in a slot, whose position(slot) is `stored`.
template <int Order>
GPUSIM_HD Cloud<Order> cloud_at(const AnyView& particles, std::int64_t slot, const Vec3& stored,
                                const MeshGeometry& mesh) {
  return particles.with_position(
      slot, stored, [&](const auto& position) { return Cloud<Order>(position, mesh); });
}

/// Unrolled loops are quicker; rolled ones take fewer registers and less code.
enum class Loops { unrolled, rolled };

/// Calls visit(0) to visit(Count - 1).
template <int Count, Loops Style = Loops::unrolled, class Visit>
GPUSIM_HD void repeat(Visit&& visit) {
  if constexpr (Style == Loops::unrolled) {
    GPUSIM_UNROLL
    for (int i = 0; i < Count; ++i) visit(i);
  } else {
    GPUSIM_NO_UNROLL
    for (int i = 0; i < Count; ++i) visit(i);
  }
}

/// The wrapped indices of Count nodes along each axis.
template <int Count>
struct WrappedNodes {
  int x[Count], y[Count], z[Count];

  GPUSIM_HD WrappedNodes(const Int3& first, int offset, const MeshGeometry& mesh) {
    GPUSIM_UNROLL
    for (int i = 0; i < Count; ++i) {
      x[i] = mesh.wrap(first.x + offset + i);
      y[i] = mesh.wrap(first.y + offset + i);
      z[i] = mesh.wrap(first.z + offset + i);
    }
  }
};

/// Calls `visit` with the order as a compile-time constant.
template <class Visitor>
void with_order(int order, Visitor visit) {
  switch (order) {
    case 2:
      return visit(std::integral_constant<int, 2>{});
    case 3:
      return visit(std::integral_constant<int, 3>{});
    case 4:
      return visit(std::integral_constant<int, 4>{});
    default:
      throw std::logic_error("the assignment order must be 2, 3 or 4");
  }
}

}  // namespace gpusim
