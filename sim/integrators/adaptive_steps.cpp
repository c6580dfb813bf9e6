#include "sim/integrators/adaptive_steps.hpp"

#include <algorithm>
#include <cmath>

#include "sim/cosmology/background.hpp"

namespace gpusim {

namespace {

/// On the square of the number of a particle's own steps. Neighbours that pass within a step heat a
/// halo, and that falls off steeply with its length.
constexpr double kCautionInHalos = 1.3;

/// No encounter with a body of this mass is stepped over. Among many particles, lighter ones stand
/// for a smooth field.
double guarded_mass(const Plan& plan) {
  const double share = std::clamp(1e-5 * static_cast<double>(plan.labels->count), 1e-4, 1e-2);
  return std::max(plan.input->lightest_mass, share * plan.labels->total_mass);
}

struct PresentForces {
  LargestForces largest;
  double long_range_share;  ///< What TreePM's long-range force adds to the largest.
};

/// Between its own steps, the long-range force is out of date, or lost to a resume or a migration.
/// What it added at its last step then stands in.
PresentForces present_forces(const Plan& plan, const TimeState& state, const FoldScratch& sums,
                             const ReadoutSource& source) {
  const Softening& softening = plan.problem.softening;
  ReadoutSource known = source;
  if (!state.is_long_range_due()) known.forces.far_accelerations = nullptr;
  LargestForces largest = largest_forces(sums, known, softening);
  if (source.forces.far_accelerations == nullptr) return {largest, 0};
  if (state.is_long_range_due()) return {largest, largest.whole - largest.short_range};
  largest.whole = std::max(largest.whole + state.last_step.long_range_share, 0.0);
  return {largest, state.last_step.long_range_share};
}

double radius_over_softening(const Problem& problem) {
  return problem.softening.is_plummer ? 1 : Softening::kSplineRadius;
}

/// In internal units.
double least_softening_radius(const Problem& problem) {
  const Softening& softening = problem.softening;
  return *std::min_element(softening.radii, softening.radii + softening.ranges);
}

/// GADGET's criterion, with a physical length and acceleration.
double fall_time(const Plan& plan, double a, double force_over_length) {
  const double accuracy = *plan.config.time.accuracy;
  const Scales& scales = plan.scales;
  return std::sqrt(2 * accuracy * a * a * a * scales.length / (force_over_length * scales.force));
}

/// Of the run's time, which is the scale factor in a comoving one.
double time_rate(const Universe& universe, double a) {
  if (!universe.cosmology) return 1;
  return a * universe.hubble_constant * Background(*universe.cosmology).expansion_rate(a);
}

/// As times, not scale factors.
LongestSteps by_acceleration(const Plan& plan, const TimeState& state, const LargestForces& largest,
                             const FoldScratch& sums, const ReadoutSource& source) {
  const Problem& problem = plan.problem;
  const Scales& scales = plan.scales;
  const double a = scale_factor(plan.universe, state.time);
  const double accuracy = *plan.config.time.accuracy;
  LongestSteps longest{fall_time(plan, a, largest.over_radius * radius_over_softening(problem))};
  if (problem.method == Method::treepm && state.is_long_range_due()) {
    // The long-range force changes over about a quarter of the short range's radius.
    const double scale = problem.cutoff / 4;
    const double rms_speed =
        scales.momentum / (a * a) *
        std::sqrt(sum_twice_kinetic(sums, source) / static_cast<double>(problem.total_fixed_mass));
    longest.far_step = std::min(fall_time(plan, a, largest.far / scale),
                                std::sqrt(accuracy) * scale * scales.length / rms_speed);
  }
  return longest;
}

/// In internal units: how fast a body that is not among the perturbers may approach.
struct ApproachSpeeds {
  double least = 0, most = INFINITY;
};

ApproachSpeeds approach_speeds(const Plan& plan, const ForceField& forces,
                               const Perturbers& perturbers) {
  const double own = plan.input->typical_speed / plan.scales.momentum;
  // An external field moves a whole system, often far faster than its parts approach each other.
  const bool is_carried = forces.fast_terms != nullptr && !plan.universe.cosmology;
  if (!perturbers.choice.has_any()) return {0, is_carried ? 4 * own : INFINITY};
  // The perturbers show whatever comes faster than the system's own gravity would make it.
  return {2 * own, is_carried ? 2 * own : INFINITY};
}

/// A share of the time in which the fastest particle could reach the nearest body that matters.
double by_approach(const Plan& plan, double a, const LargestForces& largest) {
  if (largest.speed == 0) return INFINITY;
  const Universe& universe = plan.universe;
  const Scales& scales = plan.scales;
  // A body of that mass any nearer to a particle would give it more than the largest acceleration.
  double distance = std::sqrt(universe.gravitational_constant * guarded_mass(plan) /
                              (largest.whole * scales.force));
  if (!universe.isolated) distance = std::min(distance, universe.box_size / 4);
  const double radius = scales.length * least_softening_radius(plan.problem);
  distance = std::max(distance, radius / radius_over_softening(plan.problem));
  return std::sqrt(*plan.config.time.accuracy) * distance /
         (largest.speed * scales.momentum / (a * a));
}

/// The step that `bound` will allow at the step's middle, if it goes on changing as it has. That is
/// the same step in either direction of time, but for terms of the third order.
double at_midpoint(const TimeState& state, double bound) {
  const StepMemory& last = state.last_step;
  if (last.bound == 0 || !std::isfinite(bound)) return bound;
  const double growth = std::pow(bound / last.bound, bound / (2 * (state.time - last.time)));
  return bound * std::clamp(growth, 0.5, M_SQRT2);
}

/// Holds `step` to how the force and the step have changed since the last.
double by_history(double accuracy, const TimeState& state, double step, double force) {
  const StepMemory& last = state.last_step;
  if (last.allowed == 0) return step / 4;  // Nothing is known of how the force changes.
  const double change = std::abs(force - last.force) / std::max(force, last.force);
  const double steady =
      change > 0 ? 2 * std::sqrt(accuracy) * (state.time - last.time) / change : step;
  // Forces that are only rounding errors change wildly, however short the step.
  return std::min({step, std::max(steady, step / 8), kMostGrowth * last.allowed});
}

}  // namespace

bool ignores_pull(const Plan& plan, const ForceField& forces) {
  return plan.universe.isolated && forces.fast_terms != nullptr && forces.are_all_rates_stated;
}

LongestSteps longest_steps(const Plan& plan, const TimeState& state, const FoldScratch& sums,
                           const ReadoutSource& source, const Perturbers& perturbers) {
  const Universe& universe = plan.universe;
  const double accuracy = *plan.config.time.accuracy;
  const double a = scale_factor(universe, state.time);
  ReadoutSource bounded = source;
  if (ignores_pull(plan, source.forces)) bounded.forces.fast_terms = nullptr;
  auto [largest, long_range_share] = present_forces(plan, state, sums, bounded);
  const ApproachSpeeds speeds = approach_speeds(plan, source.forces, perturbers);
  largest.speed = std::clamp(largest.speed, speeds.least, speeds.most);
  LongestSteps longest = by_acceleration(plan, state, largest, sums, source);
  longest.step = std::min(longest.step, by_approach(plan, a, largest));

  double pulled_step = INFINITY;
  if (perturbers.list != nullptr || source.forces.rates != nullptr) {
    const StepRule rule = step_rule(plan, state.time, 1, 0, source.forces, perturbers);
    const auto [rate2, pull] =
        fastest_encounter(sums, source, plan.problem.softening, rule, perturbers);
    const double in_unit_time = plan.scales.momentum / (a * a * plan.scales.length);
    longest.step = std::min(longest.step, std::sqrt(accuracy / rate2) / in_unit_time);
    pulled_step = fall_time(plan, a, pull * radius_over_softening(plan.problem));
  }

  if (universe.cosmology) {
    const double rate = time_rate(universe, a);
    longest = {longest.step * rate,
               std::min(longest.far_step * rate, kExpansionStep * std::sqrt(accuracy) * a)};
  } else if (!universe.isolated) {
    // In a static box, any wave grows by e in this time, even one that has no force yet.
    const double density = plan.labels->total_mass / std::pow(universe.box_size, 3);
    longest.far_step =
        std::min(longest.far_step,
                 std::sqrt(accuracy / (4 * M_PI * universe.gravitational_constant * density)));
  }
  const double bound = std::min(longest.step, longest.far_step);
  longest.step = std::min(at_midpoint(state, bound), longest.far_step);
  // Perturbers are seen coming, and a rule that looks only back makes orbits drift.
  const bool has_unknown_terms = bounded.forces.fast_terms != nullptr;
  if (!perturbers.choice.has_any() || has_unknown_terms)
    longest.step = by_history(accuracy, state, longest.step, largest.whole);
  const auto finite = [](double step) { return std::isfinite(step) ? step : 0; };
  longest.memory = {state.time, finite(longest.step), largest.whole, long_range_share,
                    finite(bound)};
  longest.speed = speeds.least > 0 ? speeds.least : largest.speed;
  longest.pulled_step = pulled_step;
  return longest;
}

StepRule step_rule(const Plan& plan, double time, double base_step, double speed,
                   const ForceField& forces, const Perturbers& perturbers) {
  const Universe& universe = plan.universe;
  const Scales& scales = plan.scales;
  const Problem& problem = plan.problem;
  const double accuracy = *plan.config.time.accuracy;
  const double a = scale_factor(universe, time);
  const double duration = base_step / time_rate(universe, a);
  const double path = duration * scales.momentum / (a * a * scales.length);
  const double unit_speed = scales.peculiar_velocity(a);
  const double own_speed2 = std::pow(plan.input->typical_speed / unit_speed, 2);
  const auto bulk = [&](int axis) {
    return static_cast<float>(universe.bulk_velocity[axis] /
                              (plan.config.time.runs_backwards() ? -unit_speed : unit_speed));
  };
  const double caution = problem.method == Method::treepm ? kCautionInHalos : 1;
  const bool has_unseen_pairs = perturbers.list != nullptr && !perturbers.choice.has_all_mass();
  return {
      .by_acceleration =
          caution * std::pow(duration / fall_time(plan, a, radius_over_softening(problem)), 2),
      .by_rate = path * path / accuracy,
      .gravity = static_cast<float>(scales.force * scales.length / (a * unit_speed * unit_speed)),
      .speed = static_cast<float>(speed),
      .most_speed = static_cast<float>(approach_speeds(plan, forces, perturbers).most),
      .heavy_mass = static_cast<float>(universe.gravitational_constant * guarded_mass(plan) /
                                       (scales.force * scales.length * scales.length)),
      .nearest =
          static_cast<float>(least_softening_radius(problem) / radius_over_softening(problem)),
      .per_own_speed2 = has_unseen_pairs ? static_cast<float>(1 / own_speed2) : 0,
      .ignores_pull = ignores_pull(plan, forces),
      .bulk_velocity = {bulk(0), bulk(1), bulk(2)},
      .host_speed2 = std::pow(plan.input->orbit.speed / unit_speed, 2) + 0.4 * own_speed2,
      .accuracy = accuracy};
}

double longest_growth_step(const Plan& plan, double a, const FoldScratch& sums,
                           const ReadoutSource& source) {
  const Problem& problem = plan.problem;
  const LargestForces largest = largest_forces(sums, source, problem.softening);
  const double force_over_length =
      std::max(largest.over_radius * radius_over_softening(problem), largest.far / problem.cutoff);
  return fall_time(plan, a, force_over_length) * time_rate(plan.universe, a) / a;
}

}  // namespace gpusim
