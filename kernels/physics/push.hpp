#pragma once

#include <cmath>

#include "kernels/physics/cloud.hpp"

namespace gpusim {

/// The fall of the potential over two cells around a node: the force there, up to a constant.
template <class Potential>
GPUSIM_HD Vec3 node_force(Potential&& potential, int i, int j, int k) {
  return {potential(i - 1, j, k) - potential(i + 1, j, k),
          potential(i, j - 1, k) - potential(i, j + 1, k),
          potential(i, j, k - 1) - potential(i, j, k + 1)};
}

GPUSIM_HD Vec3 multiply_add(float factor, const Vec3& a, const Vec3& b) {
  return {fmaf(factor, a.x, b.x), fmaf(factor, a.y, b.y), fmaf(factor, a.z, b.z)};
}

/// Calls visit(i, j, k, weight) for each node of a cloud.
template <int Order, class Visit>
GPUSIM_HD void weigh_nodes(const Cloud<Order>& cloud, Visit&& visit) {
  for_each_node<Order>([&](int i, int j, int k) {
    visit(i, j, k, cloud.x.weight[i] * cloud.y.weight[j] * cloud.z.weight[k]);
  });
}

/// The force on a cloud, from potential(i, j, k) with indices from -1 to Order.
template <int Order, class Potential>
GPUSIM_HD Vec3 cloud_force(const Cloud<Order>& cloud, Potential&& potential) {
  Vec3 force{};
  weigh_nodes(cloud, [&](int i, int j, int k, float weight) {
    force = multiply_add(weight, node_force(potential, i, j, k), force);
  });
  return force;
}

/// The force at a position, from a potential that is read at wrapped nodes of the whole mesh.
template <int Order, class Potential>
GPUSIM_HD Vec3 mesh_force(const Vec3& position, const MeshGeometry& mesh,
                          const Potential& potential) {
  const Cloud<Order> cloud(position, mesh);
  const WrappedNodes<Order + 2> nodes(cloud.first(), -1, mesh);
  return cloud_force(cloud, [&](int i, int j, int k) {
    return potential(nodes.x[i + 1], nodes.y[j + 1], nodes.z[k + 1]);
  });
}

/// The potential in linear memory.
struct LinearPotential {
  const float* words;
  MeshGeometry mesh;

  GPUSIM_HD float operator()(int x, int y, int z) const { return words[mesh.index(x, y, z)]; }
};

/// One update of a particle, with every unit and constant folded into the two factors.
struct KickDrift {
  float kick = 0;   ///< Velocity gained for each unit of force.
  float drift = 0;  ///< Distance gone for each unit of the new velocity.

  GPUSIM_HD void apply(Particle& particle, const Vec3& force, const MeshGeometry& mesh) const {
    particle.velocity = multiply_add(kick, force, particle.velocity);
    const Vec3 moved = multiply_add(drift, particle.velocity, particle.position);
    particle.position = {mesh.wrap_coordinate(moved.x), mesh.wrap_coordinate(moved.y),
                         mesh.wrap_coordinate(moved.z)};
  }
};

}  // namespace gpusim
