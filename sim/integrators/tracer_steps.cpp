#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "kernels/backend/counting_device.hpp"
#include "kernels/potentials/tracer_energy.hpp"
#include "kernels/potentials/tracers.hpp"
#include "sim/engine/job.hpp"
#include "sim/gravity/external_term.hpp"
#include "sim/integrators/adaptive_steps.hpp"
#include "sim/integrators/shared_steps.hpp"

namespace gpusim {
namespace {

using potentials::StepBatch;

/// The steps of gravity.method = "none". No particle depends on another, so one kernel takes each
/// through many steps. That kernel has no shared adaptive steps, knows no forces of a program's
/// own, and shows no drift to a watcher.
class TracerSteps final : public SharedSteps {
 public:
  explicit TracerSteps(const Plan& plan)
      : SharedSteps(plan.config),
        plan_(plan),
        config_(plan.config),
        steps_(plan),
        fixed_(host_in_one_part(plan)),
        tables_(fixed_ ? host_tables(plan) : potentials::TableSet{}) {}

  void step(const System& system, const StopsAt& stops_at) override {
    system.domain.clock().enter_loop();
    system.domain.order(state_.step, kGuessedSteps);
    const bool is_fused =
        fixed_ && are_all_external(system.forces.terms()) &&
        !system.domain.is_watched({state_.time, schedule_.time(schedule_.steps())});
    if (is_fused && !host_) host_.emplace(system.domain.workspace().device, *fixed_, tables_);
    if (is_fused && config_.time.has_fixed_steps()) {
      step_in_batch(system, stops_at);
    } else if (is_fused && config_.has_individual_steps()) {
      step_each_alone(system);
    } else {
      step_with_terms(system);
    }
    has_forces_ = false;
  }

  [[nodiscard]] bool offers(Need /*need*/) const override { return true; }

  Velocities synchronise(const System& system, Need need) override {
    if (need <= Need::positions && !is_at_end()) return {{}, state_.kicked_to};
    find_forces(system);
    return {steps_.synchronise(state_), state_.time};
  }

  [[nodiscard]] StepCounts counts(std::int64_t particles) const override {
    return {own_forces_ > 0 ? static_cast<std::int64_t>(own_forces_) : evaluations_ * particles};
  }

  [[nodiscard]] ColumnSpecs columns() const override { return {potentials::kFirstEnergy}; }
  [[nodiscard]] std::uint64_t device_bytes() const override {
    return bytes_held_by<potentials::TracerHost>(potentials::Host<double>{}, tables_);
  }

  [[nodiscard]] Entries save() const override {
    Entries entries = SharedSteps::save();
    entries["particle_forces"] = own_forces_;
    return entries;
  }

  void load(const Entries& entries) override {
    SharedSteps::load(entries);
    load_entry(entries, "particle_forces", own_forces_);
  }

 private:
  /// Without time.steps, the tracers meet at least this many times in a run, and once in the
  /// time that a typical orbit takes for a radian.
  static constexpr double kMeetings = 256;

  [[nodiscard]] double internal(double time) const {
    return time * plan_.scales.momentum / plan_.scales.length;
  }

  /// At the end, it also makes the last kick.
  void find_forces(const System& system) {
    if (std::exchange(has_forces_, true)) return;
    system.forces.find(state_.time, true);
    if (is_at_end()) system.forces.push(steps_.advance(schedule_, state_, {}));
  }

  void step_with_terms(const System& system) {
    find_forces(system);
    const LongestSteps longest =
        config_.time.has_fixed_steps()
            ? LongestSteps{}
            : longest_steps(plan_, state_, system.sums,
                            system.forces.source(steps_.synchronise(state_)));
    const double from = state_.time;
    const KickDrift update = steps_.advance(schedule_, state_, longest);
    system.forces.push(update, {from, state_.time});
    ++evaluations_;
  }

  void step_in_batch(const System& system, const StopsAt& stops_at) {
    const std::int64_t saves_every = config_.checkpoint.every_steps;
    StepBatch batch;
    do {
      const double time = internal(state_.time);
      const KickDrift update = steps_.advance(schedule_, state_, {});
      batch.steps[batch.count++] = {time, update.kick, update.drift};
    } while (batch.count < StepBatch::kMostSteps && !is_at_end() && !stops_at(now()) &&
             !(saves_every > 0 && state_.step % saves_every == 0));
    system.domain.clock().time("tracers", "",
                               [&] { push_tracers(system.domain.workspace(), *host_, batch); });
    evaluations_ += batch.count;
  }

  void step_each_alone(const System& system) {
    const double from = state_.time;
    const double span = schedule_.time(schedule_.steps()) - schedule_.time(0);
    const double radian = plan_.universe.radius / plan_.input->orbit.speed;
    const double longest = std::min(span / (kMeetings - 0.01), radian);
    static_cast<void>(steps_.advance(schedule_, state_, {.step = longest}));
    state_.kicked_to = state_.time;
    potentials::TracerCounts counts{};
    system.domain.clock().time("tracers", "", [&] {
      counts = advance_tracers(
          system.domain.workspace(), system.sums, host_->host(),
          {internal(from), internal(state_.time - from), 0.75 * std::sqrt(*config_.time.accuracy)});
    });
    if (counts.unfinished > 0) {
      throw std::runtime_error(fmt::format(
          "at step {}, {} of the tracers need over {} steps each for a time of {:.3g}, as they are "
          "bound far more tightly than the rest: leave them out, or give their external potential "
          "a radius; to follow them at any cost, set time.accuracy and many more time.steps than "
          "{:.0f}",
          state_.step, counts.unfinished, potentials::TracerInterval::kMostSteps,
          state_.time - from, span / (state_.time - from)));
    }
    own_forces_ += counts.forces;
    ++evaluations_;
  }

  const Plan& plan_;
  const Config& config_;
  LeapfrogSteps steps_;
  std::optional<potentials::Host<double>> fixed_;
  potentials::TableSet tables_;
  std::optional<potentials::TracerHost> host_;
  bool has_forces_ = false;
  std::uint64_t own_forces_ = 0;  ///< In steps that each tracer took alone.
};

const PropagatorRegistration tracer_steps_registration(
    [](const Plan& plan) -> std::unique_ptr<Propagator> {
      if (plan.problem.method != Method::none) return nullptr;
      return std::make_unique<TracerSteps>(plan);
    },
    10);

}  // namespace

}  // namespace gpusim
