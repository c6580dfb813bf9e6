#include "sim/integrators/early_steps.hpp"

#include <algorithm>
#include <cmath>

#include "sim/engine/job.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/growth_factors.hpp"
#include "sim/integrators/neutrino_steps.hpp"

namespace gpusim {

EarlySteps::EarlySteps(const Plan& plan) : plan_(plan) {
  const bool starts_early =
      plan.universe.cosmology && plan.problem.lattice_side >= 8 && *plan.config.time.start < 0.1;
  state.are_over = !starts_early && plan.lattice_correction.end() == 0;
  state.has_step_gains = true;
}

void EarlySteps::choose(const System& system, double a) {
  system.domain.clock().time("step_size", "", [&] {
    state.longest = longest_growth_step(plan_, a, system.sums, system.forces.source());
  });
  const double root = std::sqrt(*plan_.config.time.accuracy);
  state.longest = std::min(state.longest, kLongestEarlyStep * root);
  state.are_over = !(state.longest >= kShortestEarlyStep * root);
}

double EarlySteps::step(const System& system, const TimeState& from, double stop) {
  const bool is_smooth = from.time < system.forces.smooth_until();
  const double end =
      is_smooth
          ? step_toward(from, std::min(stop, system.forces.smooth_until()),
                        kLongestEarlyStep * std::sqrt(*plan_.config.time.accuracy) * from.time)
          : step_toward(from, stop, state.longest * from.time);
  const Cosmology& cosmology = *plan_.universe.cosmology;
  const Background background(cosmology);
  const GrowthEpoch first(background, from.time), last(background, end);
  const GrowthStep factors = growth_step(Integrator::bullfrog, cosmology.omega_m, first, last);
  LinearTheory::Curve gain;
  if (const LinearTheory& linear = plan_.input->linear;
      state.has_step_gains && needs_step_gain(linear, from.time, end))
    gain = step_gain(linear, factors, first, last, Sensitivity::of_growing_mode(last));
  const GrowthUnits units(plan_);
  const double middle = (from.time + end) / 2;

  Domain& domain = system.domain;
  domain.drift({.drift = units.first_drift(factors)}, {from.time, {from.time, end}});
  domain.migrate();
  domain.order(from.step, kGuessedSteps);
  system.forces.find(middle, true, gain);
  if (!is_smooth) choose(system, middle);
  system.forces.push(units.rest(factors), {{from.time, end}, end});
  domain.balance_and_migrate();
  return end;
}

}  // namespace gpusim
