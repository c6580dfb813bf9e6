#include "sim/analysis/energies.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/external/host.hpp"
#include "sim/plan/failed_check.hpp"

namespace gpusim {

namespace {

double kinetic_energy(const ParticleSystem& system, double twice_kinetic, double time) {
  const double speed = system.scales.peculiar_velocity(scale_factor(system.universe, time));
  return twice_kinetic / 2 * system.scales.mass_unit * speed * speed;
}

using Vector = std::array<double, 3>;

void add_cross_product(const Vector& a, const Vector& b, double factor, Vector& sum) {
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3;
    const int last = (axis + 2) % 3;
    sum[axis] += factor * (a[next] * b[last] - a[last] * b[next]);
  }
}

/// `moment` is the sum of m x, in internal units.
void add_bulk_motion(const ParticleSystem& system, const Vector& moment, DiagnosticsRow& row) {
  const Vector& velocity = system.universe.bulk_velocity;
  for (int axis = 0; axis < 3; ++axis) {
    const double momentum = system.labels->total_mass * velocity[axis];
    row.kinetic += velocity[axis] * (row.momentum[axis] + momentum / 2);
    row.momentum[axis] += momentum;
  }
  add_cross_product(moment, velocity, system.scales.mass_unit * system.scales.length,
                    row.angular_momentum);
}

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
  const TimeConfig& time = config.time;
  const std::string steps = !time.accuracy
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

void KineticIntegral::sample(const ParticleSystem& system, const FoldScratch& sums,
                             const ReadoutSource& source, double a) {
  add(a, kinetic_energy(system, sum_twice_kinetic(sums, source), a));
}

/// Between samples, a T is taken to be a power of a, as it is in linear growth and in free flight.
void KineticIntegral::add(double a, double energy) {
  if (time > 0) {
    const double from = time * kinetic;
    const double to = a * energy;
    const bool is_power_law = from > 0 && to > 0 && std::abs(to / from - 1) > 1e-6;
    const double mean = is_power_law ? (to - from) / std::log(to / from) : (from + to) / 2;
    integral += mean * std::log(a / time);
  }
  time = a;
  kinetic = energy;
}

bool is_row_due(const OutputConfig& output, const DiagnosticsRow* last, std::int64_t step) {
  const std::int64_t every = output.diagnostics_every;
  return last == nullptr || (every > 0 && step / every > last->step / every);
}

DiagnosticsRow measure_row(const Plan& plan, const FoldScratch& sums, const ReadoutSource& source,
                           std::int64_t step, double time, KineticIntegral& integral) {
  const Universe& universe = plan.universe;
  const Scales& scales = plan.scales;
  const double a = scale_factor(universe, time);
  const MotionSums motion = sum_motion(sums, source);

  DiagnosticsRow row;
  row.step = step;
  row.time = time;
  row.kinetic = kinetic_energy(plan, motion.twice_kinetic, time);
  row.potential = motion.twice_potential / 2 * scales.mass_unit * scales.potential / a;
  for (int axis = 0; axis < 3; ++axis) {
    row.momentum[axis] = motion.momentum[axis] * scales.mass_unit * scales.momentum / a;
    row.angular_momentum[axis] =
        motion.angular_momentum[axis] * scales.mass_unit * scales.momentum * scales.length;
  }
  if (universe.moves()) add_bulk_motion(plan, sum_mass_moment(sums, source), row);
  add_cross_product(universe.origin_at(time), row.momentum, 1, row.angular_momentum);
  if (universe.cosmology) integral.add(a, row.kinetic);
  row.balance = a * (row.kinetic + row.potential) + integral.integral;
  if (const auto rotation = steady_rotation(plan.config);
      rotation && rotation->pattern_speed != 0) {
    Vector about_axis = row.angular_momentum;
    add_cross_product(rotation->centre, row.momentum, -1, about_axis);
    row.balance -= rotation->pattern_speed * about_axis[2];
  }
  return row;
}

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
  const double change = std::abs(row.balance - of_frame - *first);
  const double energy = scale_factor(plan.universe, row.time) *
                        std::max(row.kinetic - of_frame, std::abs(row.potential));
  largest_change = std::max(largest_change, change);
  scale = std::max(scale, energy);
  if (plan.universe.cosmology) return;
  if (row.step == 0) first_scale = energy;
  if (first_scale > 0)
    largest_share = std::max(largest_share, change / std::max(first_scale, energy));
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
  const double change = largest_change == 0 ? 0 : std::max(largest_change / scale, largest_share);
  const std::string fact =
      fmt::format("the {} changed by {:.3g}% of {}",
                  plan.universe.cosmology        ? "Layzer-Irvine energy balance"
                  : rotation->pattern_speed != 0 ? "Jacobi integral"
                                                 : "total energy",
                  100 * change,
                  plan.config.external.empty() ? "the kinetic or potential energy"
                                               : "twice the orbits' kinetic energy");
  if (change <= allowed_change(plan)) return {Verdict::passed, fact};
  const bool has_own_gravity = plan.config.gravity.method != GravityMethod::none;
  return failed_check(plan.config, {kStepKeys, has_own_gravity ? kForceKeys : ""},
                      fmt::format("{}, where {:g}% is the most to trust: {}", fact,
                                  100 * allowed_change(plan), remedy(plan.config)));
}

}  // namespace gpusim
