#pragma once

#include <vector>

#include "io/output/verification.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// At each output time, from the folders of two finished runs. Throws if a file cannot be read.
std::vector<ErrorsAtTime> measure_errors(const Plan& run, const Plan& twin);

/// Whether those are within each aim of [accuracy].
std::vector<Verification::Aim> judge_aims(const AccuracyConfig& accuracy,
                                          const std::vector<ErrorsAtTime>& outputs);

}  // namespace gpusim
