#pragma once

#include <functional>
#include <vector>

#include "sim/drivers/batch/members.hpp"

namespace gpusim {

/// Runs the members in one forked process for each visible GPU, or in one where there is none,
/// until all are tried or a stop is due. A worker that dies is replaced. The calling process must
/// not have used CUDA or OpenMP's threads, which a fork does not carry over.
std::vector<MemberOutcome> run_members(const Sweep& sweep, Earlier earlier, const Log& log);

/// For work before run_members() that may use CUDA or OpenMP. What it throws is thrown again here.
void in_own_process(const std::function<void()>& work);

}  // namespace gpusim
