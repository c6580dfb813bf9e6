#include "sim/run/simulation.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace gpusim {

Simulation::Simulation(const Job& job, ParticleStore particles, StageClock& clock, const Log& log)
    : job_(&job),
      clock_(&clock),
      log_(&log),
      leapfrog_(job.setup.universe, job.scales,
                Schedule(job.setup.config.time, job.setup.config.output.times)),
      stepper_(job.problem, std::move(particles), job.pipeline, clock) {
  if (job.setup.config.output.snapshots)
    snapshots_.emplace(job.setup, job.scales, *job.device, log);
}

void Simulation::run(const OutputFolder& folder, Progress& progress) {
  const Schedule& schedule = leapfrog_.schedule();
  const std::vector<Schedule::Output>& outputs = schedule.outputs();
  int written = 0;

  clock_->enter_loop();
  for (std::int64_t step = 0; step <= steps(); ++step) {
    clock_->set_step(step);
    stepper_.order(step, steps() - step);
    stepper_.find_potential();
    progress.update(step, schedule.time(step));

    if (snapshots_ && step < steps() && outputs[written].step == step) {
      clock_->leave_loop();
      progress.clear();
      require_finite(step);
      write_snapshot(folder.snapshot(written), outputs[written],
                     leapfrog_.synchronising_kick(step));
      ++written;
      if (job_->setup.config.output.density)
        stepper_.find_potential();  // The density displaced it.
      clock_->enter_loop();
    }
    stepper_.push(leapfrog_.update(step));
  }
  clock_->leave_loop();
  progress.clear();

  require_finite(steps());
  if (snapshots_) write_snapshot(folder.snapshot(written), outputs.back(), 0);
}

void Simulation::write_snapshot(const std::filesystem::path& file, const Schedule::Output& output,
                                float kick) {
  Workspace& work = stepper_.workspace();
  clock_->time_on_host("write", [&] {
    const ReadoutSource source{&work.particles, index_rows(work), work.potential(),
                               work.problem.order, kick};
    return snapshots_->write(file, output.time, source,
                             [&] { return stepper_.find_density(true); });
  });
  log_->note(fmt::format("wrote {} at {} = {:g}", file.string(),
                         job_->setup.universe.cosmology ? "a" : "t", output.time));
}

void Simulation::require_finite(std::int64_t step) {
  if (const std::uint64_t count = count_non_finite(stepper_.workspace().particles)) {
    throw std::runtime_error(fmt::format(
        "by step {}, {} particles have velocities that are not finite: the steps are far too long",
        step, count));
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
