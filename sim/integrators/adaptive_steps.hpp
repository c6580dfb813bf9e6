#pragma once

#include "kernels/particles/motion.hpp"
#include "kernels/particles/perturbers.hpp"
#include "kernels/particles/step_rule.hpp"
#include "sim/integrators/leapfrog_steps.hpp"
#include "sim/plan/expansion_steps.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// A step may be this many times the last.
inline constexpr double kMostGrowth = 1.25;

/// The steps that time.accuracy allows, from the forces that were last found. docs/steps.md
/// has the rules. The source's kick must bring the velocities to the time of the positions.
LongestSteps longest_steps(const Plan& plan, const TimeState& state, const FoldScratch& sums,
                           const ReadoutSource& source, const Perturbers& perturbers = {});

/// The same rules for each particle, at `time` within a base step. `speed` is that of
/// LongestSteps at its start.
StepRule step_rule(const Plan& plan, double time, double base_step, double speed,
                   const ForceField& forces, const Perturbers& perturbers);

/// Whether a host's pull is left out of the bound by acceleration, since only its change matters.
bool ignores_pull(const Plan& plan, const ForceField& forces);

/// In ln a: what TreePM's accelerations allow a step that follows bulk flows exactly.
double longest_growth_step(const Plan& plan, double a, const FoldScratch& sums,
                           const ReadoutSource& source);

}  // namespace gpusim
