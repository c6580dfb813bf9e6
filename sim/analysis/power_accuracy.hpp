#pragma once

#include <optional>
#include <vector>

#include "io/output/timing_report.hpp"
#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// How far P(k) is good at each output time, by the model of docs/checks.md. It needs the masses,
/// and no particle. Empty unless the run is comoving, takes steps and has a spectrum to follow.
std::vector<PowerAccuracy> power_accuracy(const Plan& plan);

/// The same for the end, in words. It is a warning where no shell of a result is good to 5 %.
std::optional<Check> check_power_accuracy(const Plan& plan);

}  // namespace gpusim
