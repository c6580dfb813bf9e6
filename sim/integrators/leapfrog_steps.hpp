#pragma once

#include <cmath>

#include "kernels/physics/push.hpp"
#include "sim/integrators/time_state.hpp"
#include "sim/plan/schedule.hpp"
#include "sim/system/particle_system.hpp"

namespace gpusim {

/// In the run's time. Without limits, a step is an interval of the schedule.
struct LongestSteps {
  double step = INFINITY;
  double far_step = INFINITY;     ///< It matters only where the long-range force is due.
  StepMemory memory{};            ///< For the next choice.
  double speed = 0;               ///< Internal: the least at which a body may approach.
  double pulled_step = INFINITY;  ///< In which no host's pull bends a path by much of a softening.
};

[[noreturn]] void refuse_step(const TimeState& state, double step);

/// The end of the first of some equal steps to `stop`. Throws if they are too short to take.
double step_toward(const TimeState& state, double stop, double longest);

/// The factors of kick-drift-kick, with the kicks on either side of a force evaluation merged. So
/// velocities lag positions by half a step, but at the start and the end. A step of TreePM's
/// long-range force is a whole number of steps.
class LeapfrogSteps {
 public:
  /// `system` must outlive it.
  explicit LeapfrogSteps(const ParticleSystem& system) : system_(system) {}

  [[nodiscard]] bool has_long_range() const { return system_.problem.method == Method::treepm; }

  /// The kicks that bring the velocities to the time of the positions, where the long-range force
  /// is due.
  [[nodiscard]] KickDrift synchronise(const TimeState& state) const;

  /// What follows the force evaluation at the state's time. It moves the state on by a step, or at
  /// the end, only its velocities.
  [[nodiscard]] KickDrift advance(const Schedule& schedule, TimeState& state,
                                  const LongestSteps& longest) const;

 private:
  [[nodiscard]] float kick(double from, double to) const;
  [[nodiscard]] double time_integral(double from, double to, int power) const;

  const ParticleSystem& system_;
};

}  // namespace gpusim
