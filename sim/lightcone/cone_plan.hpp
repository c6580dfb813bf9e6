#pragma once

#include <string>
#include <vector>

#include "io/report/analysis_results.hpp"
#include "sim/plan/plan.hpp"

// What can be said of a lightcone before the run.

namespace gpusim {

/// The volume that the run fills.
double boxes_in_cone(const Plan& plan);

/// Throws InputError if the run cannot make it.
void check_lightcone_limits(const Plan& plan);

/// The sizes of its files, for --dry-run.
std::string describe_lightcone(const Plan& plan);

/// What it will lack.
std::vector<Check> check_lightcone(const Plan& plan);

}  // namespace gpusim
