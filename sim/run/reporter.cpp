#include "sim/run/reporter.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "sim/run/diagnostics.hpp"

namespace gpusim {

Reporter::Reporter(const Job& job, const Leapfrog& leapfrog, RunState& state, Stepper& stepper,
                   const FoldRoom& room, StageClock& clock, const Log& log)
    : job_(job),
      leapfrog_(leapfrog),
      state_(state),
      stepper_(stepper),
      room_(room),
      clock_(clock),
      log_(log),
      analysis_({job.setup, job.scales, job.problem}, state.analysis, stepper.workspace().particles,
                clock, log) {
  if (ForceCheck::applies(job.problem)) force_check_.emplace(*job.device, job.problem);
  if (job.setup.config.output.snapshots) {
    snapshots_.emplace(job.setup, job.scales, *job.device, log);
  }
}

const Schedule::Output* Reporter::due_output() const {
  const Schedule::Output& next = leapfrog_.schedule().outputs()[state_.outputs_done];
  return next.step == state_.interval ? &next : nullptr;
}

bool Reporter::is_row_due() const {
  return due_output() != nullptr || is_diagnostics_row_due(job_, state_);
}

bool Reporter::is_report_due() const {
  return state_.is_far_due() && (is_row_due() || is_kinetic_sample_due(job_, state_));
}

void Reporter::write_frame(const OutputFolder& folder) {
  ReadoutSource source = stepper_.source();
  source.slot_of_row = index_rows(stepper_.workspace());
  analysis_.write_frame(folder, state_.step, state_.time, source);
}

void Reporter::report(const OutputFolder& folder, Progress& progress) {
  ReadoutSource source = stepper_.source(leapfrog_.synchronise(state_));
  const Schedule::Output* output = due_output();
  if (!is_row_due()) {
    // Velocities that only one force has kicked have a time of their own, and need no gather.
    const bool is_split = job_.problem.method == Method::treepm;
    return clock_.time("diagnostics", "", [&] {
      sample_kinetic(job_, state_, room_, is_split ? source : stepper_.source(),
                     is_split ? state_.time : state_.kicked_to);
      return 0;
    });
  }

  require_finite();
  stepper_.gravity().find_potentials();
  clock_.time("diagnostics", "", [&] {
    add_diagnostics_row(job_, state_, room_, source);
    return 0;
  });
  const bool is_checked = force_check_ && (state_.step == 0 || leapfrog_.is_at_end(state_));
  if (is_checked || (output != nullptr && (snapshots_ || analysis_.has_outputs()))) {
    progress.clear();
    source.slot_of_row = index_rows(stepper_.workspace());
  }
  if (is_checked) check_forces(source);
  if (job_.setup.ranks.is_first() &&
      (output != nullptr || since_diagnostics_written_.ms() > 10'000)) {
    write_diagnostics(folder.diagnostics(), state_.diagnostics);
    since_diagnostics_written_ = {};
  }
  if (output == nullptr) return;
  if (leapfrog_.is_at_end(state_)) progress.clear();
  const auto index = static_cast<int>(state_.outputs_done);
  analysis_.write(folder, index, output->time, source);  // A snapshot may displace the forces.
  if (snapshots_) write_snapshot(folder.snapshot(index), output->time, source);
  ++state_.outputs_done;
}

void Reporter::check_forces(const ReadoutSource& source) {
  double error = 0;
  clock_.time("force_check", "", [&] {
    error = force_check_->measure(*stepper_.gravity().tree(), source, state_.step);
    return 0;
  });
  state_.diagnostics.back().force_error = error;
  const double tolerance = job_.setup.config.gravity.tolerance;
  log_.note(fmt::format(
      "force error: {:.1e} at step {}, rms over rms, for {} particles against exact sums", error,
      state_.step, force_check_->sample_size()));
  if (error > tolerance) {
    log_.warn(fmt::format("the force error, {:.2e}, is above gravity.tolerance = {:g}", error,
                          tolerance));
  }
}

void Reporter::write_snapshot(const std::filesystem::path& file, double time,
                              const ReadoutSource& source) {
  Gravity& gravity = stepper_.gravity();
  clock_.time_on_host("write", [&] {
    return snapshots_->write(file, time, source, [&] { return gravity.find_density(); });
  });
  log_.note(fmt::format("wrote {} at {} = {:g}", snapshots_->name_of(file),
                        job_.setup.universe.cosmology ? "a" : "t", time));
  const bool is_displaced = job_.setup.config.output.density && source.forces.pulls == nullptr;
  const bool kicks_next =
      job_.setup.config.time.integrator == Integrator::leapfrog && !leapfrog_.is_at_end(state_);
  if (is_displaced && kicks_next) gravity.find_forces(true);
}

void Reporter::require_finite() {
  if (const std::uint64_t count =
          job_.setup.ranks.sum(count_non_finite(stepper_.workspace().particles))) {
    throw std::runtime_error(fmt::format(
        "by step {}, {} particles have velocities that are not finite: the steps are far too long",
        state_.step, count));
  }
}

}  // namespace gpusim
