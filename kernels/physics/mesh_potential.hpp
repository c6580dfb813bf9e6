#pragma once

#include "kernels/physics/push.hpp"

namespace gpusim {

/// The potential that a unit mass on one node leaves at the nodes around it.
struct NodePotentials {
  static constexpr int kReach = 4;  ///< The widest cloud.

  float at[kReach][kReach][kReach] = {};
};

/// The potential on the mesh at a particle, less what its own `mass` put there.
template <int Order>
GPUSIM_HD float mesh_potential(const Vec3& position, float mass, const LinearPotential& potential,
                               const NodePotentials& own) {
  const Cloud<Order> cloud(position, potential.mesh);
  const WrappedNodes<Order> nodes(cloud.first(), 0, potential.mesh);
  // The weight of all pairs of a cloud's nodes that are `apart` apart.
  const auto overlap = [](const AxisCloud<Order>& axis, int apart) {
    float sum = 0;
    repeat<Order>([&](int i) {
      if (i + apart < Order) sum = fmaf(axis.weight[i], axis.weight[i + apart], sum);
    });
    return apart == 0 ? sum : 2 * sum;
  };
  float all = 0;
  float self = 0;
  repeat<Order * Order>([&](int node) {
    const int i = node / Order;
    const int j = node % Order;
    repeat<Order>([&](int k) {
      all = fmaf(cloud.x.weight[i] * cloud.y.weight[j] * cloud.z.weight[k],
                 potential(nodes.x[i], nodes.y[j], nodes.z[k]), all);
      self = fmaf(overlap(cloud.x, i) * overlap(cloud.y, j) * overlap(cloud.z, k), own.at[i][j][k],
                  self);
    });
  });
  return fmaf(-mass, self, all);
}

}  // namespace gpusim
