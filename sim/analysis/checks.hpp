#pragma once

#include <optional>
#include <span>
#include <vector>

#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

// What a run can find out about itself. A check that does not apply gives nothing.

namespace gpusim {

/// Whether the mesh and the softening suit the number of particles.
std::vector<Check> check_resolution(const Plan& plan);

/// Compares the bins for which `asked` is given. Free amplitudes are allowed their scatter.
std::optional<Check> check_initial_spectrum(const PowerSpectrum& measured,
                                            std::span<const double> asked, bool fixed_amplitudes);

/// Of the bins of `initial`. `growth` is the ratio of the linear growth factors at the two times.
Check check_growth(std::span<const PowerBin> initial, const PowerSpectrum& last, double growth);

}  // namespace gpusim
