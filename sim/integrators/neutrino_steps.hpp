#pragma once

#include "sim/cosmology/linear_theory.hpp"
#include "sim/integrators/growth_steps.hpp"

// A step in the growth factor is exact where neutrinos are smooth. Where they cluster, growth
// depends on k, and their force at the middle of a long step does not give it. So the step's force
// is scaled, mode by mode, by the gain that does. One gain cannot make both a position and a
// momentum exact: it puts what is left into a mode that has decayed by the end of the run.

namespace gpusim {

/// What the run's last positions change by, in linear theory and up to a factor, for each unit of
/// the position and of the momentum at some time. The default is that at the end.
struct Sensitivity {
  double position = 1, momentum = 0;

  /// That at the start of a step, at whose end this one holds.
  [[nodiscard]] Sensitivity before(const GrowthStep& step, double omega_m) const;

  /// Where the steps to come are unknown: the amplitude of the growing mode of a matter era.
  static Sensitivity of_growing_mode(const GrowthEpoch& epoch);
};

/// Whether the neutrinos' force at the step's middle would miss their growth by 1e-5 or so.
bool needs_step_gain(const LinearTheory& linear, double from, double to);

/// For Forces::find, by k in h/Mpc. `after` holds at the step's end.
LinearTheory::Curve step_gain(const LinearTheory& linear, const GrowthStep& step,
                              const GrowthEpoch& from, const GrowthEpoch& to, Sensitivity after);

}  // namespace gpusim
