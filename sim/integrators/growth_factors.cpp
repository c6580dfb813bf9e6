#include "sim/integrators/growth_factors.hpp"

#include <algorithm>

#include "sim/integrators/neutrino_steps.hpp"

namespace gpusim {

GrowthUnits::GrowthUnits(const ParticleSystem& system)
    : has_long_range_(system.problem.method == Method::treepm),
      drift_unit_(system.scales.momentum /
                  (system.scales.length * system.universe.hubble_constant)),
      kick_unit_(system.scales.force / (system.scales.momentum * system.universe.hubble_constant)) {
}

float GrowthUnits::first_drift(const GrowthStep& step) const {
  return static_cast<float>(step.first_drift * drift_unit_);
}

KickDrift GrowthUnits::rest(const GrowthStep& step) const {
  const auto kick = static_cast<float>(step.kick * kick_unit_);
  return {.kick = kick,
          .drift = static_cast<float>(step.second_drift * drift_unit_),
          .far_kick = has_long_range_ ? kick : 0,
          .damping = static_cast<float>(step.damping)};
}

GrowthFactors::GrowthFactors(const Plan& plan, const Schedule& schedule)
    : schedule_(&schedule),
      cosmology_(*plan.universe.cosmology),
      linear_(plan.input->linear),
      integrator_(plan.config.time.integrator),
      units_(plan) {
  if (schedule.steps() > 0) static_cast<void>(step_of(0));  // Before the loop's clock starts.
}

const GrowthStep& GrowthFactors::step_of(std::int64_t interval) const {
  if (interval < first_ || interval >= first_ + std::ssize(steps_)) {
    const Background background(cosmology_);
    first_ = interval;
    steps_.clear();
    epochs_ = {GrowthEpoch(background, schedule_->time(interval))};
    for (std::int64_t end = interval + 1; end <= std::min(interval + batch_, schedule_->steps());
         ++end) {
      const GrowthEpoch to(background, schedule_->time(end));
      steps_.push_back(growth_step(integrator_, cosmology_.omega_m, epochs_.back(), to));
      epochs_.push_back(to);
    }
  }
  return steps_[interval - first_];
}

float GrowthFactors::first_drift(std::int64_t interval) const {
  return units_.first_drift(step_of(interval));
}

LinearTheory::Curve GrowthFactors::neutrino_gain(std::int64_t interval) const {
  if (!needs_step_gain(linear_, schedule_->time(interval), schedule_->time(interval + 1)))
    return {};
  // So many steps after a long one, its error has decayed.
  constexpr std::int64_t kMostAhead = 64;
  std::vector<GrowthStep> ahead;
  for (std::int64_t n = interval + 1; n < std::min(interval + kMostAhead, schedule_->steps()); ++n)
    ahead.push_back(step_of(n));
  Sensitivity after;
  for (; !ahead.empty(); ahead.pop_back()) after = after.before(ahead.back(), cosmology_.omega_m);
  const GrowthStep& step = step_of(interval);
  return step_gain(linear_, step, epochs_[interval - first_], epochs_[interval - first_ + 1],
                   after);
}

KickDrift GrowthFactors::advance(TimeState& state) const {
  const GrowthStep& step = step_of(state.interval);
  state = TimeState::synchronous(state.step + 1, state.interval + 1,
                                 schedule_->time(state.interval + 1));
  return units_.rest(step);
}

}  // namespace gpusim
