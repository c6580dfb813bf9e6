#pragma once

#include "sim/drivers/bench/effort.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {

/// Times every variant on the job's particles. Throws if one gives a wrong result.
BenchReport run_benchmark(const Job& job, const Log& log, const Effort& effort = {});

}  // namespace gpusim
