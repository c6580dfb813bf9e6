#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/output/growing_table.hpp"
#include "kernels/potentials/host_work.hpp"
#include "sim/analysis/orbit_cards.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/gravity/external_term.hpp"
#include "sim/gravity/force_check.hpp"
#include "sim/plan/failed_check.hpp"

namespace gpusim {

namespace {

const char* cure_for_forces(const Problem& problem) {
  if (!problem.has_mesh()) return "a lower tolerance";
  if (problem.order < 4) return R"(gravity.assignment = "pcs")";
  // TreePM's force is Newton's beyond the cutoff, where Plummer's is 1.5 (radius / r)^2 weaker.
  const Softening& softening = problem.softening;
  const double radius = *std::max_element(softening.radii, softening.radii + softening.ranges);
  return softening.is_plummer && std::pow(radius / problem.cutoff, 2) > problem.tolerance
             ? R"(gravity.kernel = "spline" or a smaller softening)"
             : "a lower tolerance";
}

/// The rows of diagnostics.csv. Those at the start and the end have the tree's force error, and
/// at the end they are held to the energy balance.
class DiagnosticsObserver final : public RunObserver {
 public:
  explicit DiagnosticsObserver(const ObserverContext& context)
      : context_(context),
        sums_{context.device, context.plan.problem.ranks},
        rows_{256},
        remnants_{rows_.most} {
    const Problem& problem = context.plan.problem;
    if (ForceCheck::applies(problem)) force_check_.emplace(context.device, problem);
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    if (has_row(moment)) return Need::potentials;
    return integral_.is_due(context_.plan, moment.velocity_time) ? Need::velocities : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const Moment& moment = seen.moment;
    if (!has_row(moment)) {
      return context_.clock.time("diagnostics", "", [&] {
        integral_.sample(context_.plan, sums_, seen.source, moment.velocity_time);
      });
    }
    require_finite(sums_, *seen.source.particles, moment.step);
    DiagnosticsRow row;
    context_.clock.time("diagnostics", "", [&] {
      row = measure_row(context_.plan, sums_, seen.source, moment.step, moment.time, integral_);
      if (host_does_work(context_.plan.config.external)) row.balance -= host_work(seen);
    });
    if (force_check_ && (moment.step == 0 || moment.is_end)) row.force_error = force_error(seen);
    if (has_remnant()) remnants_.add(context_.shared->find_bound(seen).remnant);
    add(row);
    // A program's own term may do work on the particles.
    if (moment.is_end && moment.step > 0 &&
        (seen.forces == nullptr || are_all_external(seen.forces->terms()))) {
      record(balance_.verdict(context_.plan), checks_, context_.log);
    }
    if (moment.output || table_.is_buffer_full() || since_written_.ms() > 10'000) write();
  }

  /// A run that is continued from a snapshot has lost each particle's work, so all runs do.
  void end() override {
    if (ended_ != nullptr) potentials::clear_host_work(*ended_);
  }

  void save(Entries& entries) override {
    write();
    entries = {{"rows", rows_},
               {"kinetic_integral", integral_},
               {"balance", balance_},
               {"earlier_work", earlier_work_},
               {"force_checks", force_checks_},
               {"file_bytes", table_.size()}};
    if (has_remnant()) entries["remnants"] = remnants_;
  }

  void load(const Entries& entries) override {
    load_entry(entries, "kinetic_integral", integral_);
    load_entry(entries, "earlier_work", earlier_work_);
    load_entry(entries, "remnants", remnants_);
    load_entry(entries, "force_checks", force_checks_);
    table_ = empty_table();
    if (entries.contains("file_bytes")) {
      load_entry(entries, "balance", balance_);
      table_.go_on_from(entries["file_bytes"]);
      return load_entry(entries, "rows", rows_);
    }
    rows_ = {rows_.most};  // Without a file's size, the entries hold every row to write.
    for (const DiagnosticsRow& row : load_items<DiagnosticsRow>(entries, "rows")) add(row);
  }

  void report(Results& results) const override {
    results.diagnostics = rows_.items();
    results.analyses.remnants = remnants_.items();
    results.add(force_checks_);
    results.add(checks_);
    if (context_.plan.config.external.empty()) return;
    DrawnOrbit orbit{"the remnant", {}};
    for (const Remnant& remnant : results.analyses.remnants) {
      if (remnant.count > 0) orbit.points.push_back({remnant.time, remnant.centre});
    }
    results.analyses.sections.push_back(
        orbit_section(context_.plan, "The orbit in the host", {orbit}));
  }

 private:
  /// Since the run's first start, in its units.
  double host_work(const Readout& seen) {
    const Scales& scales = context_.plan.scales;
    const double work = earlier_work_ + potentials::sum_host_work(sums_, seen.source) *
                                            scales.mass_unit * scales.momentum * scales.momentum;
    if (seen.moment.is_end) {
      earlier_work_ = work;
      ended_ = seen.source.particles;
    }
    return work;
  }

  [[nodiscard]] bool has_row(const Moment& moment) const {
    return moment.output || is_row_due(context_.plan.config.output,
                                       rows_.empty() ? nullptr : &rows_.latest(), moment.step);
  }

  [[nodiscard]] bool has_remnant() const {
    return context_.plan.config.output.bound && context_.shared->find_bound;
  }

  [[nodiscard]] GrowingTable empty_table() const {
    return {kDiagnosticsFile,
            has_remnant() ? diagnostics_heading_with_remnant() : kDiagnosticsHeading,
            record_as_columns(context_.plan.universe)};
  }

  [[nodiscard]] bool is_writer() const {
    return context_.files != nullptr && sums_.ranks.is_first();
  }

  void add(const DiagnosticsRow& row) {
    rows_.add(row);
    balance_.add(context_.plan, row);
    if (!is_writer()) return;
    table_.append(has_remnant() ? diagnostics_line(row, remnants_.latest())
                                : diagnostics_line(row));
  }

  void write() {
    if (is_writer()) table_.flush(*context_.files, context_.log);
    since_written_ = {};
  }

  /// Of all the particles. Each type is also checked alone, since the strong forces on one can hide
  /// the errors of another.
  double force_error(const Readout& seen) {
    constexpr std::int64_t kFew = 32;
    const Plan& plan = context_.plan;
    // Where a box is nearly uniform, as a glass is, forces cancel and their errors do not. Under
    // PCS those are noise that is unrelated to the modes, so only their square enters P(k).
    // No cutoff is blind to a glass, whose noise is about three times a lattice's.
    const bool is_noise = plan.problem.is_periodic() && plan.problem.order == 4;
    const double neighbours = plan.input->lattice_side > 0 ? 1 : 3;
    const double least_force = is_noise ? neighbours * force_of_neighbour(plan.problem) : 0;
    const ForceError of_all = force_error(seen, {0, plan.labels->count}, "", least_force);
    if (plan.labels->types.size() == 1) return of_all.relative();
    std::int64_t first = 0;
    for (const TypeRange& range : plan.labels->types) {
      // A few bodies may sit where the force vanishes, as a galaxy's black hole does.
      force_error(seen, {first, range.count}, fmt::format(" of type {}", range.type),
                  std::max(least_force, range.count < kFew ? of_all.force : 0));
      first += range.count;
    }
    return of_all.relative();
  }

  /// The tolerance is a share of the particles' rms force, or of `least_force` if that is more.
  ForceError force_error(const Readout& seen, const Interval& rows, const std::string& of_whom,
                         double least_force) {
    ReadoutSource source = seen.by_row();
    source.forces = seen.forces->gravity().forces();  // Without any force terms.
    ForceError found;
    context_.clock.time("force_check", "",
                        [&] { found = force_check_->measure(source, seen.moment.step, rows); });
    context_.log.note(fmt::format(
        "force error{}: {:.1e} at step {}, rms over rms, for {} particles against exact sums",
        of_whom, found.relative(), seen.moment.step,
        std::min(force_check_->sample_size(), rows.count)));
    const Plan& plan = context_.plan;
    // The plan may aim lower than the usual tolerance, in order to keep that.
    const double tolerance =
        std::max(plan.config.gravity.tolerance,
                 plan.config.is_users_choice("gravity.tolerance") ? 0 : GravityConfig().tolerance);
    // The exact sums are of the particles alone.
    const double of_neutrinos = NeutrinoForce(plan).largest_share(seen.moment.time) * found.force;
    // Under the lattice correction, these are not the forces that move the particles.
    const bool is_in_use = !plan.lattice_correction.filter_at(seen.moment.time);
    const double allowed = tolerance * std::max(found.force, least_force) + of_neutrinos;
    if (is_in_use && !(found.least_error <= allowed)) {
      record(failed_check(
                 plan.config, {kForceKeys},
                 fmt::format("the force error{}, {:.2e}, is above gravity.tolerance = {:g}; {} "
                             "makes it smaller",
                             of_whom, found.relative(), tolerance, cure_for_forces(plan.problem))),
             force_checks_, context_.log);
    }
    return found;
  }

  ObserverContext context_;
  FoldScratch sums_;
  std::optional<ForceCheck> force_check_;
  EvenSample<DiagnosticsRow> rows_;
  EvenSample<Remnant> remnants_;
  KineticIntegral integral_;
  EnergyBalance balance_;
  double earlier_work_ = 0;  ///< The host's, in the runs that this one continues.
  const ParticleStore* ended_ = nullptr;
  std::vector<Check> force_checks_;
  std::vector<Check> checks_;  ///< Of the end. A run that is continued judges its energy afresh.
  GrowingTable table_ = empty_table();
  Stopwatch since_written_;
};

const ObserverRegistration diagnostics_observer_registration(
    {.name = "diagnostics",
     .turn = 10,
     .bytes =
         [](const Plan& plan, std::int64_t /*capacity*/) {
           return ObserverKind::Bytes{.own = ForceCheck::bytes_for(plan.problem)};
         },
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       return std::make_unique<DiagnosticsObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
