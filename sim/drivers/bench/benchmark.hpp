#pragma once

#include "sim/drivers/bench/effort.hpp"
#include "sim/drivers/bench/filter.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {

/// Times the variants on the job's particles. Throws if one gives a wrong result.
BenchReport run_benchmark(const Job& job, const Log& log, const Effort& effort,
                          const BenchFilter& filter);

/// The job that a config makes, with further `--set` overrides.
using JobMaker = std::function<Job(const std::vector<std::string>&)>;

/// Adds each precision's step to the report, and its errors against extended positions. It skips
/// one whose run would not have the config's `own` gravity.
void compare_precisions(const GravityConfig& own, const JobMaker& make_job, const Effort& effort,
                        BenchReport& report);

/// Times each analysis that the job's particles allow, without its files, whether or not the config
/// asks for it.
std::vector<BenchRow> time_analyses(const Job& job, const Effort& effort, const Log& log);

}  // namespace gpusim
