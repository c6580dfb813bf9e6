#pragma once

#include "sim/drivers/bench/effort.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {

/// Times every variant on the job's particles. Throws if one gives a wrong result.
BenchReport run_benchmark(const Job& job, const Log& log, const Effort& effort);

/// Times each analysis that the job's particles allow, without its files, whether or not the config
/// asks for it.
std::vector<BenchRow> time_analyses(const Job& job, const Effort& effort, const Log& log);

}  // namespace gpusim
