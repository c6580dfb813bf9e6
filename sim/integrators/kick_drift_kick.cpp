#include "sim/engine/job.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/perturber_list.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {

namespace {

/// The leapfrog. The forces at a moment serve both its observers and the next step, and are found
/// for whichever asks first.
class KickDriftKick final : public SharedSteps {
 public:
  explicit KickDriftKick(const Plan& plan)
      : SharedSteps(plan.config),
        plan_(plan),
        is_adaptive_(plan.config.time.accuracy.has_value()),
        steps_(plan),
        perturbers_(plan) {}

  void step(const System& system, const StopsAt& /*stops_at*/) override {
    find_forces(system);
    system.forces.prepare_for_kicks();
    system.domain.clock().enter_loop();
    const double start = state_.time;
    const KickDrift update = steps_.advance(schedule_, state_, choose_steps(system));
    system.forces.push(update, {start, state_.time});
    has_forces_ = false;
    system.domain.balance_and_migrate();
  }

  [[nodiscard]] bool offers(Need need) const override {
    return need == Need::positions || state_.is_long_range_due();
  }

  Velocities synchronise(const System& system, Need need) override {
    // Velocities that only one force has kicked have a time of their own.
    const bool serve_as_stored =
        need == Need::positions || (need == Need::velocities && !steps_.has_long_range());
    if (serve_as_stored && !is_at_end()) return {{}, state_.kicked_to};
    find_forces(system);
    return {steps_.synchronise(state_), state_.time};
  }

  [[nodiscard]] std::uint64_t device_bytes() const override { return perturbers_.bytes(); }

 private:
  /// At the end, it also makes the last kick.
  void find_forces(const System& system) {
    if (std::exchange(has_forces_, true)) return system.forces.restore();
    system.domain.clock().enter_loop();
    const bool guesses = is_adaptive_ && !is_at_end();
    system.domain.order(state_.step,
                        guesses ? kGuessedSteps + 1 : schedule_.steps() - state_.interval);
    system.forces.find(state_.time, state_.is_long_range_due());
    ++evaluations_;
    if (is_at_end()) system.forces.push(steps_.advance(schedule_, state_, {}));
  }

  [[nodiscard]] LongestSteps choose_steps(const System& system) {
    LongestSteps longest;
    if (!is_adaptive_) return longest;
    system.domain.clock().time("step_size", "", [&] {
      longest =
          longest_steps(plan_, state_, system.sums,
                        system.forces.source(steps_.synchronise(state_)), perturbers_.of(system));
    });
    // A smooth force is all of long range.
    if (system.forces.are_smooth()) longest.far_step = std::min(longest.far_step, longest.step);
    return longest;
  }

  const Plan& plan_;
  bool is_adaptive_;
  LeapfrogSteps steps_;
  PerturberList perturbers_;
  bool has_forces_ = false;
};

const PropagatorRegistration kick_drift_kick_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      const TimeConfig& time = plan.config.time;
      if (time.integrator != Integrator::leapfrog && time.steps != 0) return nullptr;
      if (plan.config.has_individual_steps()) return nullptr;
      return std::make_unique<KickDriftKick>(plan);
    });

}  // namespace

}  // namespace gpusim
