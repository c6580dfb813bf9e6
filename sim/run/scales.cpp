#include "sim/run/scales.hpp"

#include <algorithm>
#include <bit>

namespace gpusim {
namespace {

double nearest_power_of_two(double x) { return std::exp2(std::round(std::log2(x))); }

/// A mean particle is 2^20 quanta, so that a cell holds 4,096 of them without a carry. Where there
/// are only a few, whose own forces must cancel against weak ones, the quanta are finer.
double quanta_of_mean_particle(std::int64_t count) {
  const int count_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count)));
  return std::exp2(std::clamp(31 - count_bits, 20, 28));
}

}  // namespace

Scales choose_scales(const Setup& setup) {
  const Universe& universe = setup.universe;
  const ParticleLabels& labels = setup.labels;
  const double gravity = universe.gravitational_constant;
  const double a = scale_factor(universe, *setup.config.time.start);
  const double cell = universe.box_size / *setup.config.gravity.mesh;
  const double mean_mass =
      labels.masses.empty()
          ? labels.common_mass
          : nearest_power_of_two(labels.total_mass / static_cast<double>(labels.count));

  Scales scales;
  scales.length = nearest_power_of_two(universe.box_size);
  scales.momentum =
      a * std::sqrt(a) *
      nearest_power_of_two(std::sqrt(gravity * labels.total_mass / universe.box_size));
  scales.quantum = mean_mass / quanta_of_mean_particle(labels.count);
  // The solver leaves out 4 pi G, and a gather's differences span two cells.
  scales.force = 4 * M_PI * gravity * scales.quantum / (2 * cell * cell);
  return scales;
}

Problem make_problem(const Setup& setup, const Scales& scales) {
  const ParticleLabels& labels = setup.labels;
  Problem problem;
  problem.count = labels.count;
  problem.mesh = MeshGeometry(*setup.config.gravity.mesh, setup.universe.box_size / scales.length);
  problem.order = setup.config.gravity.assignment_order;
  if (labels.masses.empty()) {
    problem.masses.common = scales.quanta(labels.common_mass);
    problem.total_quanta = static_cast<std::uint64_t>(problem.masses.common) * labels.count;
    return problem;
  }
  std::uint64_t total = 0;
#pragma omp parallel for reduction(+ : total)
  for (const double mass : labels.masses) total += static_cast<std::uint64_t>(scales.quanta(mass));
  problem.total_quanta = total;
  return problem;
}

}  // namespace gpusim
