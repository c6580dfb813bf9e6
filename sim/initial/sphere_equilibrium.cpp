#include "sim/initial/sphere_equilibrium.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpusim {
namespace {

constexpr int kNodes = 1024;
constexpr int kEdgeNode = 720;  ///< It lies on a sharp edge.
constexpr double kFirstRadius = 1e-5;

double three_halves_power(double x) { return x * std::sqrt(x); }

}  // namespace

/// Nodes are even in u = ln(r / (outer - r)), and so crowd at the centre and at a tapered edge.
/// They go on past a sharp edge, since f is that of the uncut density in the cut one's potential.
struct SphereEquilibrium::Grid {
  double outer, first, step;

  Grid(double edge, bool is_cut)
      : outer(is_cut ? 1000 * edge : edge),
        first(std::log(kFirstRadius / outer)),
        step(is_cut ? (-std::log(999.0) - first) / kEdgeNode : (7 - first) / (kNodes - 1)) {}

  [[nodiscard]] double radius_at(double i) const {
    return outer / (1 + std::exp(-first - i * step));
  }
  [[nodiscard]] double width(double r) const { return step * r * (1 - r / outer); }  // dr / di
};

SphereEquilibrium::SphereEquilibrium(const SphereModel& model, const Smoothing& softening)
    : edge_(model.radius_holding(model.kept_mass)), nodes_(kNodes) {
  const Grid grid(edge_, model.kept_mass < 1);
  // By the midpoint rule. The density has any factor, which its unsmoothed total gives.
  double total = 0;
  for (int i = 1; i < kNodes; ++i) {
    const double r = grid.radius_at(i - 0.5);
    const double volume = r * r * grid.width(r);
    nodes_[i].mass = nodes_[i - 1].mass + volume * softening.smoothed(model.density, edge_, r);
    if (r < edge_) total += volume * model.density(r);
  }
  for (Node& node : nodes_) node.mass *= model.kept_mass / total;
  find_potential(grid);
  find_distribution(model);
}

SphereEquilibrium::SphereEquilibrium(const SphereModel& model,
                                     const std::function<double(double)>& mass_within)
    : edge_(model.radius_holding(model.kept_mass)), nodes_(kNodes) {
  const Grid grid(edge_, model.kept_mass < 1);
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 0; i < kNodes; ++i) nodes_[i].mass = std::max(mass_within(grid.radius_at(i)), 0.0);
  find_potential(grid);
  find_distribution(model);
}

void SphereEquilibrium::find_potential(const Grid& grid) {
  const auto rise = [&](const Node& node) {
    return node.mass / (node.radius * node.radius) * grid.width(node.radius);
  };
  for (int i = 0; i < kNodes; ++i) nodes_[i].radius = grid.radius_at(i);
  for (int i = 1; i < kNodes; ++i)
    nodes_[i].height = nodes_[i - 1].height + (rise(nodes_[i - 1]) + rise(nodes_[i])) / 2;
  edge_height_ = at(edge_, &Node::height);
}

/// Inverts Abel's equation from the outside in, with f constant between the nodes' heights. Each
/// band of energy gets the largest f that leaves no node with more than its density. That is
/// Eddington's f where his is positive.
void SphereEquilibrium::find_distribution(const SphereModel& model) {
  std::vector<double> density(kNodes);
  for (int j = 0; j < kNodes; ++j) {
    density[j] = model.density(nodes_[j].radius) - model.density(nodes_.back().radius);
    nodes_[j].shares.resize(kNodes - 1 - j);
  }
  std::vector<double> missing = density;
  std::vector<double> volume(kNodes);  // Of the band in velocity space, at each node.
  for (int band = kNodes - 2; band >= 0; --band) {
    double f = INFINITY;
    for (int j = 0; j <= band; ++j) {
      volume[j] = three_halves_power(nodes_[band + 1].height - nodes_[j].height) -
                  three_halves_power(nodes_[band].height - nodes_[j].height);
      if (volume[j] > 0) f = std::min(f, std::max(missing[j], 0.0) / volume[j]);
    }
    for (int j = 0; j <= band; ++j) {
      if (!(volume[j] > 0 && density[j] > 0)) continue;
      missing[j] -= f * volume[j];
      nodes_[j].shares[band - j] = f * volume[j] / density[j];
    }
  }
  for (Node& node : nodes_)
    std::partial_sum(node.shares.begin(), node.shares.end(), node.shares.begin());
}

std::pair<std::size_t, double> SphereEquilibrium::locate(double radius) const {
  const auto above =
      std::ranges::upper_bound(nodes_.begin() + 1, nodes_.end() - 1, radius, {}, &Node::radius);
  const double part = (radius - above[-1].radius) / (above->radius - above[-1].radius);
  return {above - nodes_.begin() - 1, std::clamp(part, 0.0, 1.0)};
}

double SphereEquilibrium::at(double radius, double Node::*value) const {
  const auto [below, part] = locate(radius);
  return std::lerp(nodes_[below].*value, nodes_[below + 1].*value, part);
}

double SphereEquilibrium::draw_energy(double radius, RowRandom& random) const {
  const auto [below, part] = locate(radius);
  const std::size_t index = random.uniform() < part ? below + 1 : below;
  const Node& node = nodes_[index];
  const auto band = std::ranges::upper_bound(node.shares, random.uniform());
  if (band == node.shares.end()) return INFINITY;
  const std::size_t low = index + static_cast<std::size_t>(band - node.shares.begin());
  // Within a band the velocities fill their shell evenly.
  const double root = std::cbrt(std::lerp(three_halves_power(nodes_[low].height - node.height),
                                          three_halves_power(nodes_[low + 1].height - node.height),
                                          random.uniform()));
  return root * root;
}

ParticleModel::Vector SphereEquilibrium::draw_velocity(const ParticleModel::Vector& position,
                                                       RowRandom& random) const {
  const auto& [x, y, z] = position;
  const double radius = std::sqrt(x * x + y * y + z * z);
  const double kinetic = draw_energy(radius, random);
  const auto [u, v, w] = random.vector(1);
  // At right angles to the radius, and as long as the radius times the sine of the angle to it.
  const ParticleModel::Vector across{y * w - z * v, z * u - x * w, x * v - y * u};
  const double lever = std::hypot(across[0], across[1], across[2]);

  // At the edge, its angular momentum would take (lever / edge)^2 of this kinetic energy.
  const double outward = kinetic * (1 - lever * lever / (edge_ * edge_));
  if (std::isfinite(kinetic) && outward <= edge_height_ - at(radius, &Node::height)) {
    const double speed = std::sqrt(2 * kinetic);
    return {speed * u, speed * v, speed * w};
  }
  if (lever == 0) return {};
  const double factor = std::sqrt(at(radius, &Node::mass) / radius) / lever;
  return {factor * across[0], factor * across[1], factor * across[2]};
}

}  // namespace gpusim
