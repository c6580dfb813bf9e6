#pragma once

#include <vector>

#include "io/output/timing_report.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// Adds to `spreads` how the totals of each rank's `calls` compare. It is collective.
void add_spreads(const Ranks& ranks, const std::vector<StageCall>& calls,
                 std::vector<StageSpread>& spreads);

}  // namespace gpusim
