#include "sim/integrators/early_steps.hpp"

#include <algorithm>
#include <cmath>

#include "sim/engine/job.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/growth_factors.hpp"

namespace gpusim {

EarlySteps::EarlySteps(const Subject& subject) : subject_(subject) {
  const Setup& setup = subject.setup;
  const bool starts_early = setup.universe.cosmology && subject.problem.lattice_side >= 8 &&
                            *setup.config.time.start < 0.1;
  state.are_over = !starts_early && LatticeCorrection(setup).end() == 0;
}

void EarlySteps::choose(const System& system, double a) {
  system.domain.clock().time("step_size", "", [&] {
    state.longest = longest_growth_step(subject_, a, system.sums, system.forces.source());
    return 0;
  });
  const double root = std::sqrt(*subject_.setup.config.time.accuracy);
  state.longest = std::min(state.longest, kLongestEarlyStep * root);
  state.are_over = !(state.longest >= kShortestEarlyStep * root);
}

double EarlySteps::step(const System& system, const TimeState& from, double stop) {
  const Setup& setup = subject_.setup;
  const bool is_smooth = from.time < system.forces.smooth_until();
  const double end =
      is_smooth
          ? step_toward(from, std::min(stop, system.forces.smooth_until()),
                        kLongestEarlyStep * std::sqrt(*setup.config.time.accuracy) * from.time)
          : step_toward(from, stop, state.longest * from.time);
  const Cosmology& cosmology = *setup.universe.cosmology;
  const Background background(cosmology);
  const GrowthStep factors = growth_step(Integrator::bullfrog, cosmology.omega_m,
                                         {background, from.time}, {background, end});
  const GrowthUnits units(setup, subject_.scales);
  const double middle = (from.time + end) / 2;

  Domain& domain = system.domain;
  domain.drift({.drift = units.first_drift(factors)}, {from.time, {from.time, end}});
  domain.migrate();
  domain.order(from.step, kGuessedSteps);
  system.forces.find(middle, true);
  if (!is_smooth) choose(system, middle);
  system.forces.push(units.rest(factors), {{from.time, end}, end});
  domain.balance_and_migrate();
  return end;
}

}  // namespace gpusim
