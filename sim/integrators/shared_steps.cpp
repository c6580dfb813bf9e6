#include "sim/integrators/shared_steps.hpp"

#include "io/checkpoint/entries.hpp"

namespace gpusim {

GPUSIM_ENTRIES(StepMemory, time, allowed, force, long_range_share, bound)
GPUSIM_ENTRIES(TimeState, step, interval, time, kicked_to, long_range_kicked_to, long_step_end,
               has_drifted, last_step)

Moment SharedSteps::now() const {
  Moment moment{state_.step, state_.time, state_.kicked_to};
  moment.is_end = is_at_end();
  const std::optional<std::int64_t> index = schedule_.output_after(state_.interval);
  if (index && state_.time == schedule_.time(state_.interval))
    moment.output = {*index, schedule_.outputs()[*index].time};
  return moment;
}

Entries SharedSteps::save() const {
  Entries entries = state_;
  entries["evaluations"] = evaluations_;
  entries["is_finished"] = is_at_end();
  return entries;
}

void SharedSteps::load(const Entries& entries) {
  entries.get_to(state_);
  evaluations_ = entries.value("evaluations", state_.step);
  if (!entries.value("is_finished", false)) return;
  // The earlier end is an output time of this run, whose steps up to it may be others.
  const std::int64_t interval = schedule_.split(state_.time);
  const StepMemory last_step = state_.last_step;
  state_ = TimeState::synchronous(state_.step, interval, schedule_.time(interval));
  state_.last_step = last_step;
}

}  // namespace gpusim
