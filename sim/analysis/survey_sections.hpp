#pragma once

#include <string>

#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

// Sections of the report that set a run beside theory. Each is empty where the run has nothing for
// it.

namespace gpusim {

/// Spherical masses beside Tinker's mass function, and the satellites.
std::string interior_section(const Plan& plan, const HaloResult& halos);

/// The multipoles beside Kaiser's.
std::string multipole_section(const Plan& plan, const SpectrumResult& spectrum);

}  // namespace gpusim
