#pragma once

#include <cstdint>

namespace gpusim {

/// What adaptive steps remember of the last one.
struct StepMemory {
  double time = 0;              ///< When it began.
  double allowed = 0;           ///< How long it might have been; 0 if there was none.
  double force = 0;             ///< The largest on a particle.
  double long_range_share = 0;  ///< Of that force, when the long range was last found.
  double bound = 0;             ///< What the forces and speeds at its start allowed.
};

/// How far the particles have come, where all share their steps. Times are scale factors in a
/// comoving run.
struct TimeState {
  std::int64_t step = 0;      ///< How many are done.
  std::int64_t interval = 0;  ///< The schedule's, in which `time` lies.
  double time = 0;            ///< Of the positions.
  double kicked_to = 0;       ///< The time of the velocities, as far as the force has kicked them,
  double long_range_kicked_to = 0;  ///< and as far as TreePM's long-range force has.
  double long_step_end = 0;         ///< When that force is next due.
  bool has_drifted = false;         ///< The positions have made the next step's first drift.
  StepMemory last_step{};

  /// With positions and velocities both at `time`.
  static TimeState synchronous(std::int64_t step, std::int64_t interval, double time) {
    return {step, interval, time, time, time, time};
  }

  [[nodiscard]] bool is_long_range_due() const { return time == long_step_end; }
};

}  // namespace gpusim
