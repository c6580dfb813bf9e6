#pragma once

#include <optional>

#include "kernels/potentials/table_set.hpp"
#include "sim/gravity/force_term.hpp"

namespace gpusim {

/// A centre or an axis is softened by this share of the system's radius.
inline constexpr double kCentreSoftening = 1e-10;

/// For a kernel that takes the host itself: in internal units, and in the propagator's direction of
/// time. Empty unless it fits one part.
std::optional<potentials::Host<double>> host_in_one_part(const Plan& plan);

/// Likewise its tables, which that lacks.
potentials::TableSet host_tables(const Plan& plan);

/// Whether there is no term but that of the [external.NAME] tables.
bool are_all_external(const ForceTerms& terms);

}  // namespace gpusim
