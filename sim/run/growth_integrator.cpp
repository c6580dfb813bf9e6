#include "sim/run/growth_integrator.hpp"

namespace gpusim {

GrowthIntegrator::GrowthIntegrator(const Setup& setup, const Scales& scales,
                                   const Schedule& schedule)
    : schedule_(&schedule),
      has_far_pull_(setup.config.gravity.method == GravityMethod::treepm),
      drift_unit_(scales.momentum / (scales.length * setup.universe.hubble_constant)),
      kick_unit_(scales.force / (scales.momentum * setup.universe.hubble_constant)) {
  const Cosmology& cosmology = *setup.universe.cosmology;
  const Background background(cosmology);
  GrowthEpoch from(background, schedule.time(0));
  for (std::int64_t step = 1; step <= schedule.steps(); ++step) {
    const GrowthEpoch to(background, schedule.time(step));
    steps_.push_back(growth_step(setup.config.time.integrator, cosmology.omega_m, from, to));
    from = to;
  }
}

float GrowthIntegrator::first_drift(const RunState& state) const {
  return static_cast<float>(steps_[state.interval].first_drift * drift_unit_);
}

KickDrift GrowthIntegrator::advance(RunState& state) const {
  const GrowthStep& step = steps_[state.interval];
  state.step = ++state.interval;
  state.time = schedule_->time(state.interval);
  state.kicked_to = state.far_kicked_to = state.far_end = state.time;
  const auto kick = static_cast<float>(step.kick * kick_unit_);
  return {.kick = kick,
          .drift = static_cast<float>(step.second_drift * drift_unit_),
          .far_kick = has_far_pull_ ? kick : 0,
          .damping = static_cast<float>(step.damping)};
}

}  // namespace gpusim
