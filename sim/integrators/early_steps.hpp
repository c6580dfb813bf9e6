#pragma once

#include "sim/engine/propagator.hpp"
#include "sim/integrators/time_state.hpp"

namespace gpusim {

/// The start of a cosmological TreePM run. While every particle could take a step well above the
/// leapfrog's longest, all take BullFrog's steps in the growth factor, which are exact for the
/// motion that limits the leapfrog. Positions and velocities share a time after each.
class EarlySteps {
 public:
  /// All that a checkpoint needs.
  struct State {
    bool are_over = true;
    double longest = 0;           ///< The next step in ln a; 0 until forces have shown it.
    bool has_step_gains = false;  ///< For neutrinos. It stays false in a run that 0.1.0 began.
  };

  explicit EarlySteps(const Plan& plan);

  /// Whether the next one cannot be chosen without the forces at its start.
  [[nodiscard]] bool need_forces(const Forces& forces, double a) const {
    return !state.are_over && state.longest == 0 && a >= forces.smooth_until();
  }

  /// From the forces that were last found, at `a`. It may end the early steps.
  void choose(const System& system, double a);

  /// Takes one toward `stop`, and returns the scale factor at its end.
  double step(const System& system, const TimeState& from, double stop);

  State state;

 private:
  const Plan& plan_;
};

}  // namespace gpusim
