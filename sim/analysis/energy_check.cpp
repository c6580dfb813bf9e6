#include "sim/analysis/energy_check.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/setup/host.hpp"
#include "sim/setup/scales.hpp"

namespace gpusim {

namespace {

/// What sound runs stay under: see docs/checks.md. A mesh's force is not quite the gradient of its
/// potential, and a comoving balance has an integral that is only sampled.
double allowed_change(const Setup& setup) {
  const bool is_mesh = setup.config.gravity.method == GravityMethod::pm;
  if (setup.universe.cosmology) return is_mesh ? 0.25 : 0.05;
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
double scale_in_host(const Setup& setup, const DiagnosticsRow& row) {
  const double own = setup.config.gravity.method == GravityMethod::none ? 0 : typical_speed(setup);
  const double virial = std::pow(setup.orbit.speed, 2) + 0.4 * own * own;
  return std::max(2 * row.kinetic, setup.labels.total_mass * virial);
}

}  // namespace

void EnergyBalance::add(const Setup& setup, const DiagnosticsRow& row) {
  if (!setup.config.external.empty()) {
    if (!first) first = row.balance;
    largest_change = std::max(largest_change, std::abs(row.balance - *first));
    scale = std::max(scale, scale_in_host(setup, row));
    return;
  }
  double of_frame = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double speed = setup.universe.bulk_velocity[axis];
    of_frame += speed * (row.momentum[axis] - setup.labels.total_mass * speed / 2);
  }
  if (!first) first = row.balance - of_frame;
  largest_change = std::max(largest_change, std::abs(row.balance - of_frame - *first));
  scale = std::max(scale, scale_factor(setup.universe, row.time) *
                              std::max(row.kinetic - of_frame, std::abs(row.potential)));
}

Check EnergyBalance::verdict(const Setup& setup) const {
  const std::optional<Rotation> rotation = steady_rotation(setup.config);
  if (!rotation) {
    return {Verdict::note,
            "the energy is not checked: the external potentials stand still in no frame, so "
            "neither it nor a Jacobi integral is conserved"};
  }
  const double change = largest_change == 0 ? 0 : largest_change / scale;
  const std::string fact =
      fmt::format("the {} changed by {:.3g}% of {}",
                  setup.universe.cosmology       ? "Layzer-Irvine energy balance"
                  : rotation->pattern_speed != 0 ? "Jacobi integral"
                                                 : "total energy",
                  100 * change,
                  setup.config.external.empty() ? "the largest kinetic or potential energy"
                                                : "twice the orbits' kinetic energy");
  if (change <= allowed_change(setup)) return {Verdict::passed, fact};
  return {Verdict::warning, fmt::format("{}, where {:g}% is the most to trust: {}", fact,
                                        100 * allowed_change(setup), remedy(setup.config))};
}

}  // namespace gpusim
