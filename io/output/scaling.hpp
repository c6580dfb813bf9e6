#pragma once

#include "gpusim/results.hpp"

namespace gpusim {

inline constexpr Scaling kComovingLength{.a = 1, .h = -1, .length = 1};
inline constexpr Scaling kMassScaling{.h = -1, .mass = 1};

// Besides those, GADGET-4's catalogues have these.
inline constexpr Scaling kPhysicalLength{.h = -1, .length = 1};
inline constexpr Scaling kPeculiarVelocity{.velocity = 1};
inline constexpr Scaling kSpecificSpin{.h = -1, .length = 1, .velocity = 1};

}  // namespace gpusim
