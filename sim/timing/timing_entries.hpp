#pragma once

#include "io/checkpoint/entries.hpp"
#include "io/output/stage_totals.hpp"

namespace gpusim {

GPUSIM_ENTRIES(StageCall, step, stage, variant, ms, bytes, in_loop, multiply_adds)
GPUSIM_ENTRIES(StageSpread, stage, in_loop, least_ms, mean_ms, greatest_ms, mean_bytes)
GPUSIM_ENTRIES(StepCost, step, ms, bytes, multiply_adds, stage_ms_so_far)
GPUSIM_ENTRIES(StageTotals::Stage, total, calls, sample_ms)
GPUSIM_ENTRIES(StageTotals, stages, step_sample)

}  // namespace gpusim
