#include "kernels/mesh/node_potentials.hpp"

#include <cmath>
#include <vector>

#include "kernels/mesh/plain_solver.hpp"

namespace gpusim {

namespace {

constexpr int kReach = NodePotentials::kReach;

/// For each wave number and each node. A wave number stands for its negative as well.
std::vector<double> cosines(int side) {
  std::vector<double> waves;
  for (int n = 0; n <= side / 2; ++n) {
    const int copies = n == 0 || 2 * n == side ? 1 : 2;
    for (int i = 0; i < kReach; ++i)
      waves.push_back(copies * std::cos(2 * M_PI * n * i / side) / side);
  }
  return waves;
}

/// column(ky, kz, x) is the answer of the column of one mode (ky, kz) to a unit mass at x = 0.
template <class Column>
NodePotentials sum_columns(int side, Column column) {
  const std::vector<double> waves = cosines(side);
  double sums[kReach][kReach][kReach] = {};
  for (int ky = 0; ky <= side / 2; ++ky) {
    double of_row[kReach][kReach] = {};
    for (int kz = 0; kz <= side / 2; ++kz) {
      for (int x = 0; x < kReach; ++x) {
        const double value = column(ky, kz, x);
        for (int z = 0; z < kReach; ++z) of_row[x][z] += value * waves[kz * kReach + z];
      }
    }
    for (int node = 0; node < kReach * kReach * kReach; ++node) {
      const int x = node / kReach / kReach, y = node / kReach % kReach, z = node % kReach;
      sums[x][y][z] += of_row[x][z] * waves[ky * kReach + y];
    }
  }
  // A particle keeps the potential of its own images, as in an Ewald sum.
  const double images = 2.837297479 / (4 * M_PI * side);
  NodePotentials own;
  for (int node = 0; node < kReach * kReach * kReach; ++node) {
    const int x = node / kReach / kReach, y = node / kReach % kReach, z = node % kReach;
    own.at[x][y][z] = static_cast<float>(sums[x][y][z] - images);
  }
  return own;
}

}  // namespace

NodePotentials periodic_node_potentials(int side) {
  const std::vector<float> eigenvalues = laplacian_eigenvalues(side);
  return sum_columns(side, [&](int ky, int kz, int x) {  // See physics/poisson.hpp.
    const double half = (double{eigenvalues[ky]} + eigenvalues[kz]) / 2;
    const double r = 1 + half - std::sqrt(half * (half + 2));
    return half == 0 ? (x * (side - x) - (side * side - 1) / 6.0) / (2 * side)
                     : -r * (integer_power(r, x) + integer_power(r, side - x)) /
                           ((1 - r * r) * (1 - integer_power(r, side)));
  });
}

NodePotentials spectral_node_potentials(int side, const CorrectedGreen& green) {
  const std::vector<double> waves = cosines(side);
  return sum_columns(side, [&](int ky, int kz, int x) {
    double value = 0;
    for (int kx = 0; kx <= side / 2; ++kx) value += green({kx, ky, kz}) * waves[kx * kReach + x];
    return value * std::pow(side, 3);
  });
}

}  // namespace gpusim
