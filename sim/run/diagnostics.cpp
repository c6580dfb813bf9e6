#include "sim/run/diagnostics.hpp"

#include <cmath>

namespace gpusim {
namespace {

double kinetic_energy(const Job& job, double twice_kinetic, double time) {
  const double speed = job.scales.peculiar_velocity(scale_factor(job.setup.universe, time));
  return twice_kinetic / 2 * job.scales.quantum * speed * speed;
}

/// Between samples, a T is taken to be a power of a, as it is in linear growth and in free flight.
void integrate_kinetic(RunState& state, double a, double kinetic) {
  if (state.kinetic_time > 0) {
    const double from = state.kinetic_time * state.kinetic;
    const double to = a * kinetic;
    const bool is_power_law = from > 0 && to > 0 && std::abs(to / from - 1) > 1e-6;
    const double mean = is_power_law ? (to - from) / std::log(to / from) : (from + to) / 2;
    state.kinetic_integral += mean * std::log(a / state.kinetic_time);
  }
  state.kinetic_time = a;
  state.kinetic = kinetic;
}

}  // namespace

bool is_diagnostics_row_due(const Job& job, const RunState& state) {
  const std::int64_t every = job.setup.config.output.diagnostics_every;
  return state.diagnostics.empty() ||
         (every > 0 && state.step / every > state.diagnostics.back().step / every);
}

void add_diagnostics_row(const Job& job, RunState& state, const FoldRoom& room,
                         const ReadoutSource& source) {
  const Universe& universe = job.setup.universe;
  const Scales& scales = job.scales;
  const double a = scale_factor(universe, state.time);
  const MotionSums sums = sum_motion(room, source);

  DiagnosticsRow& row = state.diagnostics.emplace_back();
  row.step = state.step;
  row.time = state.time;
  row.kinetic = kinetic_energy(job, sums.twice_kinetic, state.time);
  row.potential = sums.twice_potential / 2 * scales.quantum * scales.potential / a;
  if (universe.cosmology) integrate_kinetic(state, a, row.kinetic);
  row.balance = a * (row.kinetic + row.potential) + state.kinetic_integral;
  const double momentum = scales.quantum * scales.momentum;
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3;
    const int last = (axis + 2) % 3;
    row.momentum[axis] = sums.momentum[axis] * momentum / a;
    row.angular_momentum[axis] = momentum * (sums.angular_momentum[axis] * scales.length +
                                             universe.origin[next] * sums.momentum[last] -
                                             universe.origin[last] * sums.momentum[next]);
  }
}

bool is_kinetic_sample_due(const Job& job, const RunState& state) {
  return job.setup.universe.cosmology && state.kicked_to > 1.15 * state.kinetic_time;
}

void sample_kinetic(const Job& job, RunState& state, const FoldRoom& room,
                    const ReadoutSource& source, double time) {
  integrate_kinetic(state, time, kinetic_energy(job, sum_twice_kinetic(room, source), time));
}

}  // namespace gpusim
