// Time that runs backwards. Gravity is the same with the signs of time and of all velocities
// turned, so another propagator takes the particles forwards in -t. Schedule turns the times, and a
// negative Scales::momentum the velocities, wherever they are read or written.

#include "io/checkpoint/entries.hpp"
#include "sim/engine/propagator.hpp"

namespace gpusim {

namespace {

/// Never -0.
double turned(double time) { return 0 - time; }

Moment turned(Moment moment) {
  moment.time = turned(moment.time);
  moment.velocity_time = turned(moment.velocity_time);
  return moment;
}

Plan turned(Plan plan) {
  plan.scales.momentum = -plan.scales.momentum;
  return plan;
}

class Backward final : public Propagator {
 public:
  explicit Backward(const Plan& plan) : plan_(turned(plan)), forward_(make_propagator(plan_)) {}

  [[nodiscard]] Moment now() const override { return turned(forward_->now()); }

  void step(const System& system, const StopsAt& stops_at) override {
    forward_->step(system, [&](const Moment& moment) { return stops_at(turned(moment)); });
  }

  [[nodiscard]] bool offers(Need need) const override { return forward_->offers(need); }

  Velocities synchronise(const System& system, Need need) override {
    Velocities velocities = forward_->synchronise(system, need);
    velocities.time = turned(velocities.time);
    return velocities;
  }

  double stop_at(double time) override { return turned(forward_->stop_at(turned(time))); }
  [[nodiscard]] std::int64_t evaluations() const override { return forward_->evaluations(); }
  [[nodiscard]] StepCounts counts(std::int64_t particles) const override {
    return forward_->counts(particles);
  }
  [[nodiscard]] ColumnSpecs columns() const override { return forward_->columns(); }
  [[nodiscard]] std::uint64_t device_bytes() const override { return forward_->device_bytes(); }
  [[nodiscard]] bool can_be_saved() const override { return forward_->can_be_saved(); }
  [[nodiscard]] Entries save() const override { return forward_->save(); }
  void load(const Entries& entries) override { forward_->load(entries); }

 private:
  const Plan plan_;
  std::unique_ptr<Propagator> forward_;
};

const PropagatorRegistration backward_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      return plan.scales.momentum < 0 ? std::make_unique<Backward>(plan) : nullptr;
    },
    0);

}  // namespace

}  // namespace gpusim
