#include "sim/analysis/energy_balance.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/external/host.hpp"
#include "sim/plan/failed_check.hpp"

namespace gpusim {

namespace {

/// What sound runs stay under: see docs/checks.md. A mesh's force is not quite the gradient of its
/// potential: once halos are a cell wide, that alone gives 30% however short the steps are. A
/// comoving balance also has an integral that is only sampled.
double allowed_change(const Plan& plan) {
  const bool is_mesh = plan.config.gravity.method == GravityMethod::pm;
  if (plan.universe.cosmology) return is_mesh ? 0.5 : 0.05;
  return is_mesh ? 0.1 : 0.01;
}

/// Then the energy of the rest is lost in the rounding of the body's own: on a mesh, in that of its
/// potential on itself.
bool is_one_body(const Plan& plan) {
  const GravityConfig& gravity = plan.config.gravity;
  const double least_share = gravity.has_mesh() ? 1e-3 : gravity.has_tree() ? 1e-5 : 1e-14;
  return plan.config.external.empty() &&
         plan.input->heaviest_mass > (1 - least_share) * plan.labels->total_mass;
}

std::string remedy(const Config& config) {
  const std::string steps = how_to_shorten_steps(config.time);
  if (config.time.integrator == Integrator::hermite) return steps;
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

std::string how_to_shorten_steps(const TimeConfig& time) {
  return time.accuracy ? fmt::format("lower time.accuracy from {:g}", *time.accuracy)
                       : fmt::format("raise time.steps from {}", *time.steps);
}

void EnergyBalance::add(const Plan& plan, const DiagnosticsRow& row) {
  const bool has_host = !plan.config.external.empty();
  double of_frame = 0;
  for (int axis = 0; axis < 3 && !has_host; ++axis) {
    const double speed = plan.universe.bulk_velocity[axis];
    of_frame += speed * (row.momentum[axis] - plan.labels->total_mass * speed / 2);
  }
  const double own = has_host ? scale_in_host(plan, row)
                              : scale_factor(plan.universe, row.time) *
                                    std::max(row.kinetic - of_frame, std::abs(row.potential));
  if (!first) {
    first = row.balance - of_frame;
    first_scale = own;
  }
  const double change = std::abs(row.balance - of_frame - *first);
  if (plan.universe.cosmology) {
    largest_change = std::max(largest_change, change);
    scale = std::max(first_scale, own);
  } else if (change > 0) {
    // A start at a pericentre must hide nothing. But bodies that part on a parabola have ever less
    // energy to measure by.
    largest_share = std::max(largest_share, change / std::max(own, first_scale / 100));
  }
}

Check EnergyBalance::verdict(const Plan& plan) const {
  const std::optional<Rotation> rotation = steady_rotation(plan.config);
  if (!rotation) {
    return {Verdict::note,
            "the energy is not checked: the external potentials stand still in no frame, so "
            "neither it nor a Jacobi integral is conserved"};
  }
  if (is_one_body(plan)) {
    return {Verdict::note,
            "the energy is not checked: one body has nearly all the mass, so the total says "
            "nothing of the others' orbits"};
  }
  const double change =
      plan.universe.cosmology && largest_change > 0 ? largest_change / scale : largest_share;
  const std::string fact = fmt::format(
      "the {} changed by {:.3g}% of {}",
      plan.universe.cosmology ? "Layzer-Irvine energy balance" : conserved_quantity(plan.config),
      100 * change,
      plan.config.external.empty() ? "the kinetic or potential energy"
                                   : "twice the orbits' kinetic energy");
  // Tracers are judged one by one.
  if (plan.config.gravity.method == GravityMethod::none) return {Verdict::note, fact};
  if (change <= allowed_change(plan)) return {Verdict::passed, fact};
  return failed_check(plan.config, {kStepKeys, kForceKeys},
                      fmt::format("{}, where {:g}% is the most to trust: {}", fact,
                                  100 * allowed_change(plan), remedy(plan.config)));
}

}  // namespace gpusim
