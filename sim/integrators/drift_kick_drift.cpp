#include <utility>

#include "io/checkpoint/entries.hpp"
#include "sim/integrators/growth_factors.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {

namespace {

/// FastPM and BullFrog. Between steps, positions and velocities both belong to the state's time,
/// unless the last push has made the next step's first drift too.
class DriftKickDrift final : public SharedSteps {
 public:
  explicit DriftKickDrift(const Plan& plan) : SharedSteps(plan.config), factors_(plan, schedule_) {}

  void step(const System& system, const StopsAt& stops_at) override {
    Domain& domain = system.domain;
    if (std::exchange(has_forces_, false)) domain.workspace().patches.take_cost();  // No step's.
    domain.clock().enter_loop();
    const DriftSpan::Instant middle = next_middle();
    if (!state_.has_drifted) {
      domain.drift({.drift = factors_.first_drift(state_.interval)}, {state_.time, middle});
      domain.migrate();
    }
    order(domain);
    system.forces.find((state_.time + schedule_.time(state_.interval + 1)) / 2, true,
                       has_step_gains_ ? factors_.neutrino_gain(state_.interval) : nullptr);
    ++evaluations_;
    KickDrift update = factors_.advance(state_);
    state_.has_drifted = !is_at_end() && !stops_at(now());
    if (state_.has_drifted) update.next_drift = factors_.first_drift(state_.interval);
    system.forces.push(update, {middle, state_.has_drifted ? next_middle() : state_.time});
    domain.balance_and_migrate();
  }

  [[nodiscard]] bool offers(Need need) const override {
    return need == Need::velocities || !state_.has_drifted;
  }

  Velocities synchronise(const System& system, Need need) override {
    if (need < Need::forces) return {{}, state_.time};
    if (ordered_step_ < 0) {
      system.domain.clock().enter_loop();
      order(system.domain);
    }
    system.domain.clock().leave_loop();  // No step needs these forces.
    std::exchange(has_forces_, true) ? system.forces.restore()
                                     : system.forces.find(state_.time, true);
    return {{}, state_.time};
  }

  double stop_at(double time) override {
    factors_.forget();
    return SharedSteps::stop_at(time);
  }

  [[nodiscard]] Entries save() const override {
    Entries entries = SharedSteps::save();
    entries["has_step_gains"] = has_step_gains_;
    return entries;
  }

  void load(const Entries& entries) override {
    SharedSteps::load(entries);
    has_step_gains_ = entries.value("has_step_gains", false);
  }

 private:
  [[nodiscard]] DriftSpan::Instant next_middle() const {
    return {state_.time, schedule_.time(state_.interval + 1)};
  }

  void order(Domain& domain) {
    if (std::exchange(ordered_step_, state_.step) == state_.step) return;
    domain.order(state_.step, schedule_.steps() - state_.interval - 1);
  }

  GrowthFactors factors_;
  std::int64_t ordered_step_ = -1;
  bool has_forces_ = false;     ///< At the state's time.
  bool has_step_gains_ = true;  ///< False in a run that 0.1.0 began.
};

const PropagatorRegistration drift_kick_drift_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      const TimeConfig& time = plan.config.time;
      const bool is_growth =
          time.integrator == Integrator::fastpm || time.integrator == Integrator::bullfrog;
      if (!is_growth || time.steps == 0) return nullptr;
      return std::make_unique<DriftKickDrift>(plan);
    });

}  // namespace

}  // namespace gpusim
