#include "sim/integrators/leapfrog_steps.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "sim/cosmology/background.hpp"

namespace gpusim {

void refuse_step(const TimeState& state, double step) {
  throw std::runtime_error(fmt::format(
      "at step {}, time.accuracy asks for a step of {:.3g}, which is too short to go on with: "
      "is gravity.softening far too small, or does a particle lie in the cusp of an external "
      "potential?",
      state.step, step));
}

double step_toward(const TimeState& state, double stop, double longest) {
  const double steps = std::ceil((stop - state.time) / longest);
  if (steps <= 1) return stop;
  const double next = state.time + (stop - state.time) / steps;
  if (!(steps < 1e12 && next > state.time)) refuse_step(state, longest);
  return next;
}

// With p = a^2 dx/dt and g the comoving pair sum: dp = g dt / a, and dx = p dt / a^2.

double LeapfrogSteps::time_integral(double from, double to, int power) const {
  const Universe& universe = system_.universe;
  if (!universe.cosmology) return to - from;
  return Background(*universe.cosmology).time_integral(from, to, power) / universe.hubble_constant;
}

float LeapfrogSteps::kick(double from, double to) const {
  return static_cast<float>(time_integral(from, to, 1) * system_.scales.force /
                            system_.scales.momentum);
}

KickDrift LeapfrogSteps::synchronise(const TimeState& state) const {
  return {.kick = kick(state.kicked_to, state.time),
          .far_kick = has_long_range() ? kick(state.long_range_kicked_to, state.time) : 0};
}

KickDrift LeapfrogSteps::advance(const Schedule& schedule, TimeState& state,
                                 const LongestSteps& longest) const {
  if (state.interval == schedule.steps()) {
    const KickDrift last = synchronise(state);
    state.kicked_to = state.long_range_kicked_to = state.time;
    return last;
  }
  KickDrift update;
  const double stop = schedule.time(state.interval + 1);
  if (state.is_long_range_due()) {
    state.long_step_end =
        step_toward(state, stop,
                    has_long_range() ? longest.far_step : std::min(longest.step, longest.far_step));
    const double middle = schedule.middle(state.time, state.long_step_end);
    if (has_long_range()) update.far_kick = kick(state.long_range_kicked_to, middle);
    state.long_range_kicked_to = middle;
  }
  const double next = has_long_range() ? step_toward(state, state.long_step_end, longest.step)
                                       : state.long_step_end;
  const double middle = schedule.middle(state.time, next);
  update.kick = kick(std::exchange(state.kicked_to, middle), middle);
  update.drift = static_cast<float>(time_integral(state.time, next, 2) * system_.scales.momentum /
                                    system_.scales.length);
  state.time = next;
  state.last_step = longest.memory;
  ++state.step;
  if (next == stop) ++state.interval;
  return update;
}

}  // namespace gpusim
