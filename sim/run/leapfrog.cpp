#include "sim/run/leapfrog.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

/// The end of the first of some equal steps to `stop`.
double step_toward(const RunState& state, double stop, double longest) {
  const double steps = std::ceil((stop - state.time) / longest);
  if (steps <= 1) return stop;
  const double next = state.time + (stop - state.time) / steps;
  if (!(steps < 1e12 && next > state.time)) {
    throw std::runtime_error(fmt::format(
        "at step {}, time.accuracy asks for a step of {:.3g}, which is too short to go on with: "
        "is gravity.softening far too small?",
        state.step, longest));
  }
  return next;
}

}  // namespace

// With p = a^2 dx/dt and g the comoving pair sum: dp = g dt / a, and dx = p dt / a^2.

double Leapfrog::time_integral(double from, double to, int power) const {
  if (!universe_.cosmology) return to - from;
  return Background(*universe_.cosmology).time_integral(from, to, power) /
         universe_.hubble_constant;
}

float Leapfrog::kick(double from, double to) const {
  return static_cast<float>(time_integral(from, to, 1) * scales_.force / scales_.momentum);
}

RunState Leapfrog::start() const {
  const double time = schedule_.time(0);
  return {.time = time, .kicked_to = time, .far_kicked_to = time, .far_end = time};
}

KickDrift Leapfrog::synchronise(const RunState& state) const {
  return {.kick = kick(state.kicked_to, state.time),
          .far_kick = has_far_pull_ ? kick(state.far_kicked_to, state.time) : 0};
}

KickDrift Leapfrog::advance(RunState& state, const LongestSteps& longest) const {
  if (is_at_end(state)) {
    const KickDrift last = synchronise(state);
    state.kicked_to = state.far_kicked_to = state.time;
    return last;
  }
  KickDrift update;
  const double stop = schedule_.time(state.interval + 1);
  if (state.is_far_due()) {
    state.far_end = step_toward(
        state, stop, has_far_pull_ ? longest.far_step : std::min(longest.step, longest.far_step));
    const double middle = schedule_.middle(state.time, state.far_end);
    if (has_far_pull_) update.far_kick = kick(state.far_kicked_to, middle);
    state.far_kicked_to = middle;
  }
  const double next =
      has_far_pull_ ? step_toward(state, state.far_end, longest.step) : state.far_end;
  const double middle = schedule_.middle(state.time, next);
  update.kick = kick(std::exchange(state.kicked_to, middle), middle);
  update.drift =
      static_cast<float>(time_integral(state.time, next, 2) * scales_.momentum / scales_.length);
  state.time = next;
  ++state.step;
  if (next == stop) ++state.interval;
  return update;
}

}  // namespace gpusim
