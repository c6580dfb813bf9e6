#include <fmt/format.h>

#include "kernels/potentials/tracer_energy.hpp"
#include "sim/analysis/energy_balance.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/external/host_model.hpp"
#include "sim/gravity/external_term.hpp"
#include "sim/plan/failed_check.hpp"

namespace gpusim {

namespace potentials {
GPUSIM_ENTRIES(EnergyChanges, largest, row, beyond)
}

namespace {

potentials::HostFrame host_frame(const Plan& plan, const Rotation& rotation, double time) {
  const auto internal = [&](const std::array<double, 3>& x) {
    const auto along = [&](int axis) {
      return (x[axis] - plan.universe.origin[axis]) / plan.scales.length;
    };
    return Triple<double>{along(0), along(1), along(2)};
  };
  const Triple<double> axis = internal(rotation.centre);
  potentials::HostFrame frame{rotation.pattern_speed * plan.scales.length / plan.scales.momentum,
                              axis.x, axis.y};
  for (const auto& [name, external] : plan.config.external) {
    if (frame.centre_count == potentials::HostFrame::kMostCentres) break;
    const auto placed = plan.input->orbit.host->placement(name, time);
    frame.centres[frame.centre_count++] =
        internal(placed ? std::to_array(placed->centre) : external.centre);
  }
  return frame;
}

/// Holds each tracer to its own energy at every output time. In the total, a spoilt orbit would be
/// lost among the sound ones.
class TracerEnergyObserver final : public RunObserver {
 public:
  TracerEnergyObserver(const ObserverContext& context, const Rotation& rotation)
      : context_(context), sums_{context.device, context.plan.problem.ranks}, rotation_(rotation) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output || !has_first_energies_ ? Need::potentials : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const potentials::HostFrame frame = host_frame(context_.plan, rotation_, seen.moment.time);
    potentials::EnergyChanges changes;
    context_.clock.time("diagnostics", "", [&] {
      if (!has_first_energies_) keep_first_energies(seen.source, frame);
      if (seen.moment.output) changes = measure_energy_changes(sums_, seen.source, frame, kLimit);
    });
    has_first_energies_ = !seen.moment.is_end;  // A continuation from the snapshot loses them.
    if (changes.largest > worst_.largest) worst_ = changes;
    // A program's own term may do work on the particles.
    if (seen.moment.is_end && seen.moment.step > 0 && are_all_external(seen.forces->terms()))
      record(verdict(), checks_, context_.log);
  }

  void save(Entries& entries) override {
    entries = {{"worst", worst_}, {"has_first_energies", has_first_energies_}};
  }
  void load(const Entries& entries) override {
    load_entry(entries, "worst", worst_);
    load_entry(entries, "has_first_energies", has_first_energies_);
  }
  void report(Results& results) const override { results.add(checks_); }

 private:
  static constexpr double kLimit = 0.01;

  [[nodiscard]] Check verdict() const {
    const Plan& plan = context_.plan;
    const std::string fact = fmt::format(
        "the {} changed by {:.3g}% for the worst tracer, whose id is {}",
        conserved_quantity(plan.config), 100 * worst_.largest, plan.labels->id(worst_.row));
    if (worst_.beyond == 0) return {Verdict::passed, fact};
    return failed_check(
        plan.config, {kStepKeys, "particles.precision"},
        fmt::format("{}; {} of {} are beyond {:g}%, the most to trust: {}{}", fact, worst_.beyond,
                    plan.labels->count, 100 * kLimit, how_to_shorten_steps(plan.config.time),
                    plan.problem.is_extended() ? ", or give any point mass a radius"
                                               : R"(, or set particles.precision = "extended")"));
  }

  ObserverContext context_;
  FoldScratch sums_;
  Rotation rotation_;
  bool has_first_energies_ = false;
  potentials::EnergyChanges worst_;
  std::vector<Check> checks_;
};

const ObserverRegistration tracer_energy_registration(
    {.name = "tracer_energy",
     .turn = 11,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       if (context.plan.problem.method != Method::none) return nullptr;
       const std::optional<Rotation> rotation = steady_rotation(context.plan.config);
       return rotation ? std::make_unique<TracerEnergyObserver>(context, *rotation) : nullptr;
     }});

}  // namespace

}  // namespace gpusim
