#pragma once

#include <string>

#include "io/report/findings.hpp"
#include "sim/setup/setup.hpp"

// Sections of the report that set a run beside theory. Each is empty where the run has nothing for
// it.

namespace gpusim {

/// Spherical masses beside Tinker's mass function, and the satellites.
std::string interior_section(const Setup& setup, const HaloFinding& halos);

/// The multipoles beside Kaiser's.
std::string multipole_section(const Setup& setup, const SpectrumFinding& spectrum);

}  // namespace gpusim
