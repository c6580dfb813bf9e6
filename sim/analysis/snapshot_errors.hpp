#pragma once

#include "io/output/snapshot_writer.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// What a small snapshot of these particles may lose: far less than the run resolves. No layout or
/// number of ranks changes it. It is collective.
SnapshotErrors choose_snapshot_errors(const Plan& plan, const ReadoutSource& source, double time);

}  // namespace gpusim
