#pragma once

#include "kernels/particles/motion.hpp"
#include "kernels/particles/step_levels.hpp"
#include "sim/integrators/leapfrog_steps.hpp"
#include "sim/plan/expansion_steps.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// A step may be this many times the last.
inline constexpr double kMostGrowth = 1.25;

/// The steps that time.accuracy allows, from the forces that were last found. docs/steps.md
/// has the rules.
LongestSteps longest_steps(const Plan& plan, const TimeState& state, const FoldScratch& sums,
                           const ReadoutSource& source);

/// The same rules of acceleration and approach, for each particle at `time` within a long step.
/// `speed` is the largest at its start.
LevelRule level_rule(const Plan& plan, double time, double long_step, double speed,
                     const ReadoutSource& source);

/// In ln a: what TreePM's accelerations allow a step that follows bulk flows exactly.
double longest_growth_step(const Plan& plan, double a, const FoldScratch& sums,
                           const ReadoutSource& source);

}  // namespace gpusim
