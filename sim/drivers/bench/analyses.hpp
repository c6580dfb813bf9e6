#pragma once

#include "sim/drivers/bench/effort.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {

/// Times each analysis that the job's particles allow, without its files, whether or not the config
/// asks for it. It turns their keys on in the job.
std::vector<BenchRow> time_analyses(const Job& job, const Effort& effort, const Log& log);

}  // namespace gpusim
