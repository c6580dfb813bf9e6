#pragma once

#include <vector>

#include "sim/batch/members.hpp"

namespace gpusim {

/// Runs the members in one forked process for each visible GPU, or in one where there is none,
/// until all are tried or a stop is due. A worker that dies is replaced. The calling process must
/// not have used CUDA or OpenMP's threads, which a fork does not carry over.
std::vector<MemberOutcome> run_members(const Sweep& sweep, Earlier earlier, const Log& log);

}  // namespace gpusim
