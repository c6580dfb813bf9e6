// time.steps together with time.accuracy. Another propagator takes adaptive steps, which end at
// every time of the schedule. Only those times are steps to the rest of the program.

#include <optional>

#include "io/checkpoint/entries.hpp"
#include "sim/engine/propagator.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {

namespace {

constexpr int kLongStepsTurn = 1;  // After the one that turns time round.

/// Adaptive steps are Hermite's, or the leapfrog's after any early ones of BullFrog's.
Plan with_adaptive_integrator(Plan plan) {
  Integrator& integrator = plan.config.time.integrator;
  if (integrator != Integrator::hermite) integrator = Integrator::leapfrog;
  return plan;
}

class LongSteps final : public Propagator {
 public:
  explicit LongSteps(const Plan& plan)
      : plan_(with_adaptive_integrator(plan)),
        schedule_(plan.config.time, plan.config.output.times),
        adaptive_(make_propagator(plan_, kLongStepsTurn + 1)) {}

  [[nodiscard]] Moment now() const override {
    Moment moment = adaptive_->now();
    moment.step = steps_;
    return moment;
  }

  /// It goes only as far as the next moment at which the run can be saved.
  void step(const System& system, const StopsAt& /*stops_at*/) override {
    if (!end_) end_ = schedule_.time(schedule_.split(now().time) + 1);
    do {
      adaptive_->step(system, [](const Moment&) { return true; });
    } while (!adaptive_->can_be_saved());
    if (now().time < *end_) return;
    end_.reset();
    ++steps_;
  }

  [[nodiscard]] bool offers(Need need) const override { return !end_ && adaptive_->offers(need); }
  Velocities synchronise(const System& system, Need need) override {
    return adaptive_->synchronise(system, need);
  }

  double stop_at(double time) override {
    schedule_.split(time);
    return adaptive_->stop_at(time);
  }

  [[nodiscard]] std::int64_t evaluations() const override { return adaptive_->evaluations(); }
  [[nodiscard]] StepCounts counts(std::int64_t particles) const override {
    return adaptive_->counts(particles);
  }
  [[nodiscard]] ColumnSpecs columns() const override { return adaptive_->columns(); }
  [[nodiscard]] std::uint64_t device_bytes() const override { return adaptive_->device_bytes(); }

  [[nodiscard]] Entries save() const override {
    Entries entries = adaptive_->save();
    entries["adaptive_steps"] = entries["step"];
    entries["step"] = steps_;
    entries["is_within_long_step"] = end_.has_value();
    return entries;
  }

  void load(const Entries& entries) override {
    steps_ = entries.at("step");
    Entries own = entries;
    own["step"] = entries.value("adaptive_steps", steps_);
    adaptive_->load(own);
    if (!entries.value("is_within_long_step", false)) return;
    end_ = schedule_.time(own.at("interval").get<std::int64_t>() + 1);
  }

 private:
  const Plan plan_;
  Schedule schedule_;
  std::unique_ptr<Propagator> adaptive_;
  std::int64_t steps_ = 0;
  std::optional<double> end_;  ///< Of the long step that has begun.
};

const PropagatorRegistration long_steps_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      return plan.config.time.has_long_steps() ? std::make_unique<LongSteps>(plan) : nullptr;
    },
    kLongStepsTurn);

}  // namespace

}  // namespace gpusim
