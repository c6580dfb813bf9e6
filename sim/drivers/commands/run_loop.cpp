#include "sim/drivers/commands/run_loop.hpp"

#include <utility>

#include "sim/engine/schedule.hpp"
#include "sim/engine/step_loop.hpp"

namespace gpusim {

namespace {

void show(Progress& progress, const TimeConfig& time, const Moment& now) {
  if (time.steps) return progress.update(now.step, now.time);
  progress.update(now.step, now.time, (now.time - *time.start) / (*time.end - *time.start));
}

/// Checks and saves the run, as far as either is due.
Pause take_pause(CheckpointTrigger& trigger, Engine& engine, std::int64_t& last_chance,
                 const std::function<void()>& save) {
  if (engine.is_done() || !engine.propagator().can_be_saved()) return Pause::none;
  const std::int64_t step = engine.now().step;
  const Pause pause = trigger.after(step, std::exchange(last_chance, step));
  if (pause == Pause::none) return pause;
  engine.domain().clock().leave_loop();
  require_finite(engine.sums(), engine.domain().particles(), engine.now().step);
  if (pause == Pause::check) return pause;
  const Stopwatch watch;
  save();
  trigger.saved(watch.ms() / 1000);
  return pause;
}

}  // namespace

std::int64_t planned_steps(const Config& config) {
  return config.time.steps ? Schedule(config.time, config.output.times).steps() : 0;
}

bool run_to_end(const Job& job, Engine& engine, Observers& observers, Progress& progress,
                const std::function<void()>& save) {
  const Config& config = job.plan.config;
  CheckpointTrigger trigger(config.checkpoint, *job.device, job.plan.io_rows().count,
                            job.plan.ranks());
  std::int64_t last_chance = engine.now().step;  // To save.
  const auto show_and_save = [&] {
    show(progress, config.time, engine.now());
    return take_pause(trigger, engine, last_chance, save) != Pause::stop;
  };
  return run_steps(engine, observers, {.after_step = show_and_save});
}

}  // namespace gpusim
