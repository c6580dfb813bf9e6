#pragma once

// The lengths of adaptive steps in ln a, over the root of time.accuracy.

namespace gpusim {

/// The leapfrog's longest.
inline constexpr double kExpansionStep = 0.1;

/// BullFrog's, at the start of a TreePM run.
inline constexpr double kLongestEarlyStep = 6 * kExpansionStep;
inline constexpr double kShortestEarlyStep = 1.5 * kExpansionStep;

}  // namespace gpusim
