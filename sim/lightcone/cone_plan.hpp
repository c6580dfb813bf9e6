#pragma once

#include <string>
#include <vector>

#include "io/report/analysis_results.hpp"
#include "sim/setup/subject.hpp"

// What can be said of a lightcone before the run.

namespace gpusim {

/// Throws InputError if the run cannot make it.
void resolve_lightcone(Setup& setup);

/// The sizes of its files, for --dry-run.
std::string plan_lightcone(const Subject& subject);

/// What it will lack.
std::vector<Check> check_lightcone(const Subject& subject);

}  // namespace gpusim
