#pragma once

#include <cstdint>
#include <vector>

#include "kernels/physics/push.hpp"
#include "sim/integrators/growth_steps.hpp"
#include "sim/integrators/time_state.hpp"
#include "sim/plan/plan.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {

/// Turns a step in the growth factor into internal units.
class GrowthUnits {
 public:
  explicit GrowthUnits(const ParticleSystem& system);

  [[nodiscard]] float first_drift(const GrowthStep& step) const;
  [[nodiscard]] KickDrift rest(const GrowthStep& step) const;

 private:
  bool has_long_range_;
  double drift_unit_;
  double kick_unit_;
};

/// The factors of FastPM's or BullFrog's drift-kick-drift over the intervals of a schedule, in
/// internal units. They are worked out for a few hundred intervals at a time.
class GrowthFactors {
 public:
  /// `schedule` must outlive it.
  GrowthFactors(const Plan& plan, const Schedule& schedule);

  /// Takes the positions from the start of an interval to where its force is found.
  [[nodiscard]] float first_drift(std::int64_t interval) const;

  /// For Forces::find in that interval. Empty where the neutrinos' own force will do.
  [[nodiscard]] LinearTheory::Curve neutrino_gain(std::int64_t interval) const;

  /// The rest of the state's step. It moves the state on.
  [[nodiscard]] KickDrift advance(TimeState& state) const;

  /// Call it when the schedule has changed. From then on it works out one interval at a time.
  void forget() {
    steps_.clear();
    batch_ = 1;
  }

 private:
  [[nodiscard]] const GrowthStep& step_of(std::int64_t interval) const;

  const Schedule* schedule_;
  Cosmology cosmology_;
  LinearTheory linear_;
  Integrator integrator_;
  GrowthUnits units_;
  std::int64_t batch_ = 256;
  mutable std::int64_t first_ = 0;
  mutable std::vector<GrowthStep> steps_;    ///< From the interval first_ on.
  mutable std::vector<GrowthEpoch> epochs_;  ///< Their ends.
};

}  // namespace gpusim
