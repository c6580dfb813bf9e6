#pragma once

#include <cmath>

#include "kernels/physics/wide_gather.hpp"

namespace gpusim {

GPUSIM_HD float multiply_add(float factor, float a, float b) { return fmaf(factor, a, b); }

/// T is float, or a vector of floats with a multiply_add of its own.
template <class T>
GPUSIM_HD Triple<T> multiply_add(float factor, const Triple<T>& a, const Triple<T>& b) {
  return {multiply_add(factor, a.x, b.x), multiply_add(factor, a.y, b.y),
          multiply_add(factor, a.z, b.z)};
}

/// For a velocity that has a remainder.
GPUSIM_HD Triple<double> multiply_add(double factor, const Vec3& a, const Triple<double>& b) {
  return {fma(factor, double{a.x}, b.x), fma(factor, double{a.y}, b.y),
          fma(factor, double{a.z}, b.z)};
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

/// Only a GPU gains from wide_gather.hpp's order of sums for PCS. On the CPU, another order would
/// change the bits with which stored runs end.
#ifdef __CUDA_ARCH__
inline constexpr bool kSumsPcsCyclically = true;
#else
inline constexpr bool kSumsPcsCyclically = false;
#endif

/// The force on a cloud, from potential(i, j, k) with indices from -1 to Order. Every variant adds
/// in that order, or else within each sheet and then the sheets.
template <int Order, Loops Style = Loops::unrolled, class Potential>
GPUSIM_HD Vec3 cloud_force(const Cloud<Order>& cloud, const Potential& potential) {
  if constexpr (Order == 4 && kSumsPcsCyclically) {
    const auto row = [&](int i, int j, int k) {
      return Quad::of([&](int n) { return potential(i, j, k + n); });
    };
    return sum_sheets<Style>(GatherWeights<1>(cloud), row).force(cloud);
  } else {
    const auto weight = [&](int i, int j) { return cloud.x.weight[i] * cloud.y.weight[j]; };
    Vec3 force{};
    repeat<Order, Style>([&](int k) {
      force =
          multiply_add(cloud.z.weight[k], sheet_force<Order, Style>(weight, potential, k), force);
    });
    return force;
  }
}

/// The force on a cloud, from a potential that is read at wrapped nodes of the whole mesh.
template <int Order, Loops Style = Loops::unrolled, class Potential>
GPUSIM_HD Vec3 mesh_force_on(const Cloud<Order>& cloud, const MeshGeometry& mesh,
                             const Potential& potential) {
  return cloud_force<Order, Style>(cloud, [&](int i, int j, int k) {
    return potential(mesh.wrap(cloud.x.first + i), mesh.wrap(cloud.y.first + j),
                     mesh.wrap(cloud.z.first + k));
  });
}

template <int Order, Loops Style = Loops::unrolled, class Position = Vec3, class Potential>
GPUSIM_HD Vec3 mesh_force(const Position& position, const MeshGeometry& mesh,
                          const Potential& potential) {
  return mesh_force_on<Order, Style>(Cloud<Order>(position, mesh), mesh, potential);
}

/// The potential in linear memory.
struct LinearPotential {
  const float* words;
  MeshGeometry mesh;

  GPUSIM_HD float operator()(int x, int y, int z) const { return words[mesh.index(x, y, z)]; }
};

/// In open space. Given a mesh, a drift ends in its periodic box.
GPUSIM_HD Vec3 drifted(const Vec3& position, const Vec3& velocity, float drift) {
  return multiply_add(drift, velocity, position);
}

GPUSIM_HD Vec3 drifted(const Vec3& position, const Vec3& velocity, float drift,
                       const MeshGeometry& mesh) {
  const Vec3 moved = drifted(position, velocity, drift);
  return {mesh.wrap_coordinate(moved.x), mesh.wrap_coordinate(moved.y),
          mesh.wrap_coordinate(moved.z)};
}

GPUSIM_HD Triple<double> drifted(const Triple<double>& x, const Vec3& velocity, double drift) {
  return {fma(drift, double{velocity.x}, x.x), fma(drift, double{velocity.y}, x.y),
          fma(drift, double{velocity.z}, x.z)};
}

GPUSIM_HD Extended<Vec3> drifted(const Extended<Vec3>& position, const Vec3& velocity,
                                 float drift) {
  return split_each(drifted(in_doubles(position), velocity, drift),
                    [](double x) { return split_coordinate(x); });
}

GPUSIM_HD Extended<Vec3> drifted(const Extended<Vec3>& position, const Vec3& velocity, float drift,
                                 const MeshGeometry& /*of_side_one*/) {
  return split_each(drifted(in_doubles(position), velocity, drift),
                    [](double x) { return split_wrapped(x); });
}

/// One update of a particle, with every unit and constant folded into its factors.
struct KickDrift {
  float kick = 0;        ///< Velocity gained for each unit of force.
  float drift = 0;       ///< Distance gone for each unit of the new velocity.
  float far_kick = 0;    ///< The kick for TreePM's mesh force; zero for other methods.
  float damping = 1;     ///< The share of the old velocity that is kept.
  float next_drift = 0;  ///< The next step's first drift, if it has one and follows at once.

  template <class Real>
  [[nodiscard]] GPUSIM_HD Triple<Real> kicked(const Triple<Real>& velocity,
                                              const Vec3& force) const {
    return multiply_add(
        kick, force,
        Triple<Real>{damping * velocity.x, damping * velocity.y, damping * velocity.z});
  }

  /// After both drifts: in open space, or else in the periodic box of a mesh or in a Space.
  template <class Position, class... Where>
  [[nodiscard]] GPUSIM_HD Position moved(const Position& position, const Vec3& velocity,
                                         const Where&... where) const {
    const Position once = drifted(position, velocity, drift, where...);
    return next_drift == 0 ? once : drifted(once, velocity, next_drift, where...);
  }

  template <class Position>
  GPUSIM_HD void apply(BasicParticle<Position>& particle, const Vec3& force,
                       const MeshGeometry& mesh) const {
    particle.velocity = kicked(particle.velocity, force);
    particle.position = moved(particle.position, particle.velocity, mesh);
  }
};

}  // namespace gpusim
