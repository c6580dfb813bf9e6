#include "sim/analysis/energy_check.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/external/host.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

namespace {

/// What sound runs stay under: see docs/checks.md. A mesh's force is not quite the gradient of its
/// potential, and a comoving balance has an integral that is only sampled.
double allowed_change(const Plan& plan) {
  const bool is_mesh = plan.config.gravity.method == GravityMethod::pm;
  if (plan.universe.cosmology) return is_mesh ? 0.25 : 0.05;
  return is_mesh ? 0.1 : 0.01;
}

std::string remedy(const Config& config) {
  const TimeConfig& time = config.time;
  const std::string steps = time.steps
                                ? fmt::format("raise time.steps from {}", *time.steps)
                                : fmt::format("lower time.accuracy from {:g}", *time.accuracy);
  if (config.gravity.method == GravityMethod::none) return steps;
  if (config.gravity.method == GravityMethod::pm)
    return steps +
           "; if that does not help, the mesh is too coarse for the structure (gravity.mesh, or a "
           "tree)";
  return steps + (config.has_individual_steps() ? R"(, set time.stepping = "shared")" : "") +
         ", or raise gravity.softening if close encounters do not matter";
}

/// A host's potential has any zero, and may be far deeper than the orbits ever go. So the measure
/// is twice the kinetic energy, or what the virial theorem expects of that.
double scale_in_host(const Plan& plan, const DiagnosticsRow& row) {
  const double own =
      plan.config.gravity.method == GravityMethod::none ? 0 : plan.input->typical_speed;
  const double virial = std::pow(plan.input->orbit.speed, 2) + 0.4 * own * own;
  return std::max(2 * row.kinetic, plan.labels->total_mass * virial);
}

}  // namespace

void EnergyBalance::add(const Plan& plan, const DiagnosticsRow& row) {
  if (!plan.config.external.empty()) {
    if (!first) first = row.balance;
    largest_change = std::max(largest_change, std::abs(row.balance - *first));
    scale = std::max(scale, scale_in_host(plan, row));
    return;
  }
  double of_frame = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double speed = plan.universe.bulk_velocity[axis];
    of_frame += speed * (row.momentum[axis] - plan.labels->total_mass * speed / 2);
  }
  if (!first) first = row.balance - of_frame;
  largest_change = std::max(largest_change, std::abs(row.balance - of_frame - *first));
  scale = std::max(scale, scale_factor(plan.universe, row.time) *
                              std::max(row.kinetic - of_frame, std::abs(row.potential)));
}

Check EnergyBalance::verdict(const Plan& plan) const {
  const std::optional<Rotation> rotation = steady_rotation(plan.config);
  if (!rotation) {
    return {Verdict::note,
            "the energy is not checked: the external potentials stand still in no frame, so "
            "neither it nor a Jacobi integral is conserved"};
  }
  const double change = largest_change == 0 ? 0 : largest_change / scale;
  const std::string fact =
      fmt::format("the {} changed by {:.3g}% of {}",
                  plan.universe.cosmology        ? "Layzer-Irvine energy balance"
                  : rotation->pattern_speed != 0 ? "Jacobi integral"
                                                 : "total energy",
                  100 * change,
                  plan.config.external.empty() ? "the largest kinetic or potential energy"
                                               : "twice the orbits' kinetic energy");
  if (change <= allowed_change(plan)) return {Verdict::passed, fact};
  return {Verdict::warning, fmt::format("{}, where {:g}% is the most to trust: {}", fact,
                                        100 * allowed_change(plan), remedy(plan.config))};
}

}  // namespace gpusim
