#include "sim/run/simulation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "sim/run/diagnostics.hpp"
#include "sim/run/step_limits.hpp"

namespace gpusim {

Simulation::Simulation(const Job& job, ParticleStore particles, StageClock& clock, const Log& log)
    : job_(&job),
      clock_(&clock),
      log_(&log),
      leapfrog_(job.setup.universe, job.scales,
                Schedule(job.setup.config.time, job.setup.config.output.times),
                job.problem.method == Method::treepm),
      state_(leapfrog_.start()),
      stepper_(job.problem, std::move(particles), job.pipeline, clock),
      room_{*job.device} {
  if (ForceCheck::applies(job.problem)) force_check_.emplace(*stepper_.gravity().bodies());
  if (job.setup.config.output.snapshots)
    snapshots_.emplace(job.setup, job.scales, *job.device, log);
}

void Simulation::run(const OutputFolder& folder, Progress& progress) {
  Gravity& gravity = stepper_.gravity();
  clock_->enter_loop();
  for (bool is_last = false; !is_last;) {
    is_last = leapfrog_.is_at_end(state_);
    clock_->set_step(state_.step);
    stepper_.order(state_.step, is_last         ? 0
                                : is_adaptive() ? planned_forces(*job_)
                                                : planned_steps() - state_.step);
    gravity.find_forces(state_.is_far_due());
    show(progress);

    if (!is_last && state_.is_far_due() &&
        (due_output() != nullptr || is_diagnostics_row_due(*job_, state_) ||
         is_kinetic_sample_due(*job_, state_))) {
      clock_->leave_loop();
      report(folder, progress);
      clock_->enter_loop();
    }
    const LongestSteps longest = is_last ? LongestSteps{} : choose_steps();
    gravity.push(leapfrog_.advance(state_, longest));
  }
  clock_->leave_loop();
  report(folder, progress);
}

LongestSteps Simulation::choose_steps() {
  LongestSteps longest;
  if (!is_adaptive()) return longest;
  clock_->time("step_size", "", [&] {
    longest = longest_steps(*job_, state_, room_, stepper_.source());
    return 0;
  });
  return longest;
}

void Simulation::show(Progress& progress) const {
  if (!is_adaptive()) return progress.update(state_.step, state_.time);
  const TimeConfig& time = job_->setup.config.time;
  progress.update(state_.step, state_.time,
                  (state_.time - *time.start) / (*time.end - *time.start));
}

const Schedule::Output* Simulation::due_output() const {
  const Schedule::Output& next = leapfrog_.schedule().outputs()[state_.outputs_done];
  return next.step == state_.interval ? &next : nullptr;
}

void Simulation::report(const OutputFolder& folder, Progress& progress) {
  ReadoutSource source = stepper_.source(leapfrog_.synchronise(state_));
  const Schedule::Output* output = due_output();
  if (output == nullptr && !is_diagnostics_row_due(*job_, state_)) {
    // Velocities that only one force has kicked have a time of their own, and need no gather.
    const bool is_split = job_->problem.method == Method::treepm;
    return clock_->time("diagnostics", "", [&] {
      sample_kinetic(*job_, state_, room_, is_split ? source : stepper_.source(),
                     is_split ? state_.time : state_.kicked_to);
      return 0;
    });
  }

  require_finite();
  stepper_.gravity().find_potentials();
  clock_->time("diagnostics", "", [&] {
    add_diagnostics_row(*job_, state_, room_, source);
    return 0;
  });
  const bool is_checked = force_check_ && (state_.step == 0 || leapfrog_.is_at_end(state_));
  if (is_checked || (output != nullptr && snapshots_)) {
    progress.clear();
    source.slot_of_row = index_rows(stepper_.workspace());
  }
  if (is_checked) check_forces(source);
  if (output != nullptr || since_diagnostics_written_.ms() > 10'000) {
    write_diagnostics(folder.diagnostics(), state_.diagnostics);
    since_diagnostics_written_ = {};
  }
  if (output == nullptr) return;
  if (leapfrog_.is_at_end(state_)) progress.clear();
  if (snapshots_)
    write_snapshot(folder.snapshot(static_cast<int>(state_.outputs_done)), output->time, source);
  ++state_.outputs_done;
}

void Simulation::check_forces(const ReadoutSource& source) {
  double error = 0;
  clock_->time("force_check", "", [&] {
    error = force_check_->measure(source, state_.step);
    return 0;
  });
  state_.diagnostics.back().force_error = error;
  const double tolerance = job_->setup.config.gravity.tolerance;
  log_->note(fmt::format(
      "force error: {:.1e} at step {}, rms over rms, for {} particles against exact sums", error,
      state_.step, force_check_->sample_size()));
  if (error > tolerance) {
    log_->warn(fmt::format("the force error, {:.2e}, is above gravity.tolerance = {:g}", error,
                           tolerance));
  }
}

void Simulation::write_snapshot(const std::filesystem::path& file, double time,
                                const ReadoutSource& source) {
  Gravity& gravity = stepper_.gravity();
  clock_->time_on_host("write", [&] {
    return snapshots_->write(file, time, source, [&] { return gravity.find_density(); });
  });
  log_->note(fmt::format("wrote {} at {} = {:g}", file.string(),
                         job_->setup.universe.cosmology ? "a" : "t", time));
  const bool is_displaced = job_->setup.config.output.density && source.forces.pulls == nullptr;
  if (is_displaced && !leapfrog_.is_at_end(state_)) gravity.find_forces(true);
}

void Simulation::require_finite() {
  if (const std::uint64_t count = count_non_finite(stepper_.workspace().particles)) {
    throw std::runtime_error(fmt::format(
        "by step {}, {} particles have velocities that are not finite: the steps are far too long",
        state_.step, count));
  }
}

std::uint64_t Simulation::state_hash() {
  const ParticleLabels& labels = job_->setup.labels;
  Workspace& work = stepper_.workspace();
  if (labels.ids.empty()) return hash_particles(work.particles, labels.first_id);

  const std::uint32_t* slot_of_row = index_rows(work);
  const Buffer<std::uint64_t> ids(work.device, std::min<std::int64_t>(labels.count, 1 << 21),
                                  MemorySpace::staging);
  std::uint64_t hash = 0;
  for (std::int64_t first = 0; first < labels.count; first += ids.size()) {
    const std::int64_t rows = std::min(ids.size(), labels.count - first);
    std::copy_n(&labels.ids[first], rows, ids.data());
    hash += hash_rows(work.particles, slot_of_row, first, rows, ids.data());
  }
  return hash;
}

}  // namespace gpusim
