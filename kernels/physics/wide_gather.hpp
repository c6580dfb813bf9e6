#pragma once

#include "kernels/physics/cloud.hpp"
#include "kernels/physics/quad.hpp"

// The force on a cloud of 4 x 4 x 4 nodes, from central differences over Arm nodes to either side.
// The weights are separable, so the potential is summed along x first, and then into sheets.
//
// The sums give the same bits if the nodes along y or z are taken in turn from any of the four, or
// if the odd and even nodes along x change places. That lets the lanes of a GPU's warp each start
// at another node, and so in another bank: see brick_window.cuh.

namespace gpusim {

/// The weights of the differences that make a gradient. With one node to a side it is unscaled.
template <int Arm>
GPUSIM_HD constexpr float difference_weight(int apart) {
  static_assert(Arm == 1 || Arm == 4);
  if (Arm == 1) return 1;
  return apart == 1 ? 4.0F / 5 : apart == 2 ? -1.0F / 5 : apart == 3 ? 4.0F / 105 : -1.0F / 280;
}

/// A value for each node of a cloud along one axis, and of its arms: from -Arm to 3 + Arm.
template <int Arm, class T = float>
struct Span {
  static constexpr int kNodes = 4 + 2 * Arm;

  T values[kNodes];

  GPUSIM_HD T& operator[](int node) { return values[Arm + node]; }
  GPUSIM_HD const T& operator[](int node) const { return values[Arm + node]; }

  /// Minus the gradient, interpolated to the particle.
  [[nodiscard]] GPUSIM_HD float force(const float* weights) const {
    float force = 0;
    repeat<4>([&](int i) {
      const auto fall = [&](int apart) { return (*this)[i - apart] - (*this)[i + apart]; };
      float at_node = difference_weight<Arm>(Arm) * fall(Arm);
      repeat<Arm - 1>([&](int n) {
        at_node = fmaf(difference_weight<Arm>(Arm - 1 - n), fall(Arm - 1 - n), at_node);
      });
      force = fmaf(weights[i], at_node, force);
    });
    return force;
  }
};

/// The sum of weights[n] term(n), which is the same from whichever n the four start.
template <class Term>
GPUSIM_HD auto cyclic_sum(const float* weights, const Term& term) {
  return (weights[0] * term(0) + weights[2] * term(2)) +
         (weights[1] * term(1) + weights[3] * term(3));
}

/// A cloud's weights, in the order in which its nodes are taken.
template <int Arm>
struct GatherWeights {
  float x[4], y[4], z[4];
  Span<Arm> pull;  ///< What each node along x adds to the force along x.

  GPUSIM_HD explicit GatherWeights(const Cloud<4>& cloud) {
    repeat<4>([&](int i) {
      x[i] = cloud.x.weight[i], y[i] = cloud.y.weight[i], z[i] = cloud.z.weight[i];
    });
    repeat<Span<Arm>::kNodes>([&](int n) {
      float sum = 0;
      repeat<4>([&](int i) {
        const int apart = i - (n - Arm);
        if (apart > 0 && apart <= Arm) sum = fmaf(difference_weight<Arm>(apart), x[i], sum);
        if (apart < 0 && apart >= -Arm) sum = fmaf(-difference_weight<Arm>(-apart), x[i], sum);
      });
      pull.values[n] = sum;
    });
  }
};

/// The force along x, and the potential summed over each sheet of constant y or z.
template <int Arm>
struct CloudSheets {
  float force_x;
  Span<Arm> y, z;

  /// These two want the sheets in the nodes' own order.
  [[nodiscard]] GPUSIM_HD Vec3 force(const Cloud<4>& cloud) const {
    return {force_x + 0.0F, y.force(cloud.y.weight), z.force(cloud.z.weight)};
  }
  [[nodiscard]] GPUSIM_HD float potential(const Cloud<4>& cloud) const {
    return cyclic_sum(cloud.y.weight, [&](int j) { return y[j]; });
  }
};

/// row(i, j, k) is the Quad of the potential from that node on along z, where k is -Arm, 0 or Arm.
template <Loops Style, int Arm, class Row>
GPUSIM_HD CloudSheets<Arm> sum_sheets(const GatherWeights<Arm>& weights, const Row& row) {
  const auto line = [&](int j, int k) {
    const auto half = [&](int i) {
      return multiply_add(weights.x[i + 2], row(i + 2, j, k), weights.x[i] * row(i, j, k));
    };
    return half(0) + half(1);
  };
  // The pulls of the nodes of one parity add up to zero, so one node's potential can be taken off.
  const auto half_force = [&](int parity, int j) {
    const Quad level = row(parity + 2, j, 0);
    Quad sum = weights.pull[parity] * (row(parity, j, 0) - level);
    repeat<Span<Arm>::kNodes>([&](int n) {
      const int i = n - Arm;
      if ((i < 0 || i > 3) && (i + 4) % 2 == parity)
        sum = multiply_add(weights.pull[i], row(i, j, 0) - level, sum);
    });
    return sum;
  };
  const auto along_z = [&](const Quad& quad) {
    return cyclic_sum(weights.z, [&](int k) { return quad[k]; });
  };
  const auto along_y = [&](const Quad* quads) {
    return cyclic_sum(weights.y, [&](int j) { return quads[j]; });
  };

  CloudSheets<Arm> sheets;
  Quad lines[4], forces[4];
  repeat<4, Style>([&](int n) {
    const int j = n / 2 + n % 2 * 2;  // As cyclic_sum() pairs them, which frees registers early.
    lines[j] = line(j, 0);
    forces[j] = half_force(0, j) + half_force(1, j);
    sheets.y[j] = along_z(lines[j]);
  });
  sheets.force_x = along_z(along_y(forces));
  const Quad middle = along_y(lines);
  repeat<4>([&](int k) { sheets.z[k] = middle[k]; });
  repeat<2, Style>([&](int side) {
    const int first = side * (4 + Arm) - Arm;
    repeat<Arm, Style>([&](int n) { sheets.y[first + n] = along_z(line(first + n, 0)); });
    repeat<4, Style>([&](int j) { lines[j] = line(j, side == 0 ? -Arm : Arm); });
    const Quad arm = along_y(lines);
    repeat<Arm>([&](int n) { sheets.z[first + n] = side == 0 ? arm[n] : arm[4 - Arm + n]; });
  });
  return sheets;
}

}  // namespace gpusim
