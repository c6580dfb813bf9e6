#pragma once

#include "sim/gravity/force_term.hpp"

namespace gpusim {

/// A centre or an axis is softened by this share of the system's radius.
inline constexpr double kCentreSoftening = 1e-10;

/// Whether there is no term but that of the [external.NAME] tables.
bool are_all_external(const ForceTerms& terms);

}  // namespace gpusim
