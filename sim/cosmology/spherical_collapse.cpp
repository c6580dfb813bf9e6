#include "sim/cosmology/spherical_collapse.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "sim/cosmology/background.hpp"

// In units of H0 = 1, a sphere whose radius would be a if it expanded with the rest obeys
//
//   r'' = -omega_m / (2 r^2) + lambda r,   where lambda = a''/a + omega_m / (2 a^3)
//
// is the part of the smooth components.

namespace gpusim {
namespace {

struct CollapseNode {
  double lambda;
  double dark_energy;  ///< Its term in H^2.
  double step;         ///< The time to the next node.
};

struct Turnaround {
  double radius = 0, dark_energy = 0;
  bool has_collapsed = false;  ///< By the last node.
};

Turnaround follow_sphere(const std::vector<CollapseNode>& nodes, double omega_m, double radius,
                         double speed) {
  Turnaround turn;
  double last_step = 0;
  for (const auto& [lambda, dark_energy, step] : nodes) {
    if (radius > turn.radius) turn = {radius, dark_energy};
    speed += (lambda * radius - omega_m / (2 * radius * radius)) * (last_step + step) / 2;
    radius += speed * step;
    last_step = step;
    if (radius <= 0) return {turn.radius, turn.dark_energy, true};
  }
  return turn;
}

}  // namespace

double collapsed_density(const Cosmology& cosmology, double a) {
  constexpr int kNodes = 16000;
  const Background background(cosmology);
  const double first = std::min(a, 1.0) / 100, width = std::log(a / first) / kNodes;
  std::vector<CollapseNode> nodes;
  double before = background.expansion_rate(first * std::exp(-width / 2));
  for (int n = 0; n < kNodes; ++n) {
    const double now = first * std::exp(n * width);
    const double after = background.expansion_rate(now * std::exp(width / 2));
    const double acceleration = before * after + (after * after - before * before) / (2 * width);
    const double dark_energy = cosmology.omega_lambda *
                               std::pow(now, -3 * (1 + cosmology.w0 + cosmology.wa)) *
                               std::exp(-3 * cosmology.wa * (1 - now));
    nodes.push_back(
        {acceleration + cosmology.omega_m / (2 * now * now * now), dark_energy, width / after});
    before = after;
  }

  // Bisects for the fastest start that collapses in time.
  Turnaround turn;
  double slow = 0, fast = 2 * first * background.expansion_rate(first);
  for (int round = 0; round < 32; ++round) {
    const double speed = (slow + fast) / 2;
    const Turnaround tried = follow_sphere(nodes, cosmology.omega_m, first, speed);
    if (tried.has_collapsed) turn = tried;
    (tried.has_collapsed ? slow : fast) = speed;
  }

  // The energy at turnaround and the virial theorem. As in Wang and Steinhardt (1998), and in the
  // fits that follow them, dark energy counts in both as a cosmological constant of its density.
  const double over_gravity = 2 * std::pow(turn.radius, 3) / cosmology.omega_m;
  double shrinkage = 0.5;
  for (int round = 0; round < 30; ++round) {
    const double smooth = turn.dark_energy - 2 * nodes.back().dark_energy * shrinkage * shrinkage;
    shrinkage = 1 / std::max(2 + over_gravity * smooth, 1.0);
  }
  return cosmology.omega_m / std::pow(shrinkage * turn.radius, 3) /
         std::pow(background.expansion_rate(a), 2);
}

double virial_density(const Cosmology& cosmology, double a) {
  if (cosmology.w0 != -1 || cosmology.wa != 0 || std::abs(cosmology.omega_curvature()) > 2e-3)
    return collapsed_density(cosmology, a);
  const double x =
      cosmology.omega_m / (a * a * a * std::pow(Background(cosmology).expansion_rate(a), 2)) - 1;
  return 18 * M_PI * M_PI + 82 * x - 39 * x * x;
}

}  // namespace gpusim
