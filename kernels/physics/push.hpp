#pragma once

#include <cmath>

#include "kernels/physics/cloud.hpp"

namespace gpusim {

GPUSIM_HD float multiply_add(float factor, float a, float b) { return fmaf(factor, a, b); }

/// T is float, or a vector of floats with a multiply_add of its own.
template <class T>
GPUSIM_HD Triple<T> multiply_add(float factor, const Triple<T>& a, const Triple<T>& b) {
  return {multiply_add(factor, a.x, b.x), multiply_add(factor, a.y, b.y),
          multiply_add(factor, a.z, b.z)};
}

/// The fall of the potential over two cells around a node: the force there, up to a constant.
template <class Potential>
GPUSIM_HD auto node_force(const Potential& potential, int i, int j, int k) {
  return Triple<decltype(potential(i, j, k))>{potential(i - 1, j, k) - potential(i + 1, j, k),
                                              potential(i, j - 1, k) - potential(i, j + 1, k),
                                              potential(i, j, k - 1) - potential(i, j, k + 1)};
}

/// The weighted force over a cloud's nodes of one k. weight(i, j) is the product of x's and y's.
template <int Order, Loops Style, class Weight, class Potential>
GPUSIM_HD auto sheet_force(const Weight& weight, const Potential& potential, int k) {
  decltype(node_force(potential, 0, 0, 0)) sum{};
  repeat<Order * Order, Style>([&](int node) {
    const int i = node / Order;
    const int j = node % Order;
    sum = multiply_add(weight(i, j), node_force(potential, i, j, k), sum);
  });
  return sum;
}

/// The force on a cloud, from potential(i, j, k) with indices from -1 to Order. Every variant adds
/// in this order: within each sheet, then the sheets.
template <int Order, Loops Style = Loops::unrolled, class Potential>
GPUSIM_HD Vec3 cloud_force(const Cloud<Order>& cloud, const Potential& potential) {
  const auto weight = [&](int i, int j) { return cloud.x.weight[i] * cloud.y.weight[j]; };
  Vec3 force{};
  repeat<Order, Style>([&](int k) {
    force = multiply_add(cloud.z.weight[k], sheet_force<Order, Style>(weight, potential, k), force);
  });
  return force;
}

/// The force at a position, from a potential that is read at wrapped nodes of the whole mesh.
template <int Order, Loops Style = Loops::unrolled, class Potential>
GPUSIM_HD Vec3 mesh_force(const Vec3& position, const MeshGeometry& mesh,
                          const Potential& potential) {
  const Cloud<Order> cloud(position, mesh);
  return cloud_force<Order, Style>(cloud, [&](int i, int j, int k) {
    return potential(mesh.wrap(cloud.x.first + i), mesh.wrap(cloud.y.first + j),
                     mesh.wrap(cloud.z.first + k));
  });
}

/// The potential in linear memory.
struct LinearPotential {
  const float* words;
  MeshGeometry mesh;

  GPUSIM_HD float operator()(int x, int y, int z) const { return words[mesh.index(x, y, z)]; }
};

/// One update of a particle, with every unit and constant folded into its factors.
struct KickDrift {
  float kick = 0;      ///< Velocity gained for each unit of force.
  float drift = 0;     ///< Distance gone for each unit of the new velocity.
  float far_kick = 0;  ///< The kick for TreePM's mesh force; zero for other methods.

  GPUSIM_HD void apply(Particle& particle, const Vec3& force, const MeshGeometry& mesh) const {
    particle.velocity = multiply_add(kick, force, particle.velocity);
    const Vec3 moved = multiply_add(drift, particle.velocity, particle.position);
    particle.position = {mesh.wrap_coordinate(moved.x), mesh.wrap_coordinate(moved.y),
                         mesh.wrap_coordinate(moved.z)};
  }
};

}  // namespace gpusim
