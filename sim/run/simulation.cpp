#include "sim/run/simulation.hpp"

#include <algorithm>
#include <utility>

#include "kernels/ops/drift.hpp"
#include "sim/ranks/home.hpp"
#include "sim/run/step_limits.hpp"

namespace gpusim {

Simulation::Simulation(const Job& job, ParticleStore particles, StageClock& clock, const Log& log)
    : job_(&job),
      clock_(&clock),
      leapfrog_(job.setup.universe, job.scales,
                Schedule(job.setup.config.time, job.setup.config.output.times),
                job.problem.method == Method::treepm),
      state_(leapfrog_.start()),
      stepper_(job.problem, std::move(particles), job.pipeline, clock),
      room_{*job.device, job.problem.ranks},
      reporter_(job, leapfrog_, state_, stepper_, room_, clock, log),
      pacer_(job.setup.config.checkpoint, *job.device, job.setup.home().count, job.problem.ranks) {
  if (job.setup.config.time.integrator != Integrator::leapfrog && planned_steps() > 0) {
    growth_steps_.emplace(job.setup, job.scales, leapfrog_.schedule());
  }
}

bool Simulation::run(const OutputFolder& folder, Checkpoints& checkpoints, Progress& progress) {
  if (state_.step == 0) reporter_.begin();
  const bool is_done = growth_steps_ ? drift_kick_drift(folder, checkpoints, progress)
                                     : kick_drift_kick(folder, checkpoints, progress);
  if (is_done) reporter_.end();
  return is_done;
}

bool Simulation::kick_drift_kick(const OutputFolder& folder, Checkpoints& checkpoints,
                                 Progress& progress) {
  clock_->enter_loop();
  for (bool is_last = false; !is_last;) {
    is_last = leapfrog_.is_at_end(state_);
    clock_->set_step(state_.step);
    stepper_.order(state_.step, is_last         ? 0
                                : is_adaptive() ? planned_forces(*job_)
                                                : planned_steps() - state_.step);
    stepper_.gravity().find_forces(state_.is_far_due());
    show(progress);

    const bool reports = !is_last && reporter_.is_report_due();
    if (reports || reporter_.is_frame_due()) {
      clock_->leave_loop();
      if (reporter_.is_frame_due()) reporter_.write_frame(folder);
      if (reports) reporter_.report(folder, progress);
      clock_->enter_loop();
    }
    const LongestSteps longest = is_last ? LongestSteps{} : choose_steps();
    stepper_.gravity().push(leapfrog_.advance(state_, longest));
    if (!is_last) stepper_.migrate();

    const Pause pause = is_last ? Pause::none : pacer_.after(state_.step);
    take(pause, checkpoints, progress);
    if (pause == Pause::stop) return false;
  }
  clock_->leave_loop();
  reporter_.report(folder, progress);
  return true;
}

bool Simulation::drift_kick_drift(const OutputFolder& folder, Checkpoints& checkpoints,
                                  Progress& progress) {
  Pause pause = Pause::none;
  const auto stops = [&] {
    return pause >= Pause::save || reporter_.is_row_due() || reporter_.is_frame_due();
  };
  clock_->enter_loop();
  stepper_.order(state_.step, planned_steps() - state_.step - 1);
  for (const std::int64_t first = state_.step;;) {
    // Unless the run stops here, the last push has made this step's first drift already.
    const bool is_synchronous = state_.step == first || stops();
    if (is_synchronous || reporter_.is_report_due()) {
      clock_->leave_loop();
      if (reporter_.is_frame_due()) reporter_.write_frame(folder);
      if (reporter_.is_row_due()) stepper_.gravity().find_forces(true);
      if (reporter_.is_report_due()) reporter_.report(folder, progress);
      if (leapfrog_.is_at_end(state_)) return true;
      if (is_synchronous) stepper_.workspace().patches.take_cost();  // That deposit was no step's.
      clock_->enter_loop();
    }
    if (is_synchronous) {
      clock_->time("drift", "", [&] {
        drift_particles(stepper_.workspace(), growth_steps_->first_drift(state_));
        return stepper_.workspace().problem.count * 3 * sizeof(Vec3);
      });
      stepper_.migrate();
    }
    if (state_.step > first) stepper_.order(state_.step, planned_steps() - state_.step - 1);
    stepper_.gravity().find_forces(true);
    KickDrift update = growth_steps_->advance(state_);
    pause = leapfrog_.is_at_end(state_) ? Pause::none : pacer_.after(state_.step);
    if (!stops()) update.next_drift = growth_steps_->first_drift(state_);
    stepper_.gravity().push(update);
    stepper_.migrate();
    clock_->set_step(state_.step);
    show(progress);
    take(pause, checkpoints, progress);
    if (pause == Pause::stop) return false;
  }
}

void Simulation::take(Pause pause, Checkpoints& checkpoints, Progress& progress) {
  if (pause == Pause::none) return;
  clock_->leave_loop();
  reporter_.require_finite();
  if (pause != Pause::check) {
    progress.clear();
    const Stopwatch watch;
    clock_->set_step(state_.step);
    checkpoints.save(state_, stepper_.workspace());
    pacer_.saved(watch.ms() / 1000);
  }
  if (pause != Pause::stop) clock_->enter_loop();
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

std::uint64_t Simulation::state_hash() {
  const Setup& setup = job_->setup;
  Workspace& work = stepper_.workspace();
  const ParticleStore& particles = work.particles;
  if (setup.labels.ids.empty()) {
    return setup.ranks.sum(hash_particles(particles, setup.labels.first_id));
  }

  const std::uint32_t* slot_of_row = index_rows(work);
  const Buffer<std::uint64_t> ids(work.device, std::min(particles.count(), kPieceRows),
                                  MemorySpace::staging);
  std::uint64_t hash = 0;
  for_each_piece(setup.ranks, particles.count(), [&](std::int64_t first, std::int64_t rows) {
    std::ranges::copy(ids_of(setup, read_origins(particles, {first, rows})), ids.data());
    hash += hash_rows(particles, slot_of_row, first, rows, ids.data());
  });
  return setup.ranks.sum(hash);
}

}  // namespace gpusim
