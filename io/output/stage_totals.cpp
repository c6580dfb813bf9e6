#include "io/output/stage_totals.hpp"

#include <algorithm>
#include <random>

#include "io/output/noise.hpp"

namespace gpusim {

namespace {

/// Reservoir sampling: every call so far is equally likely to be in the sample.
void add_to_sample(StageTotals::Stage& stage, double ms) {
  if (++stage.calls <= StageTotals::kSampleSize) return stage.sample_ms.push_back(ms);
  thread_local std::minstd_rand random;
  const auto place = std::uniform_int_distribution<std::int64_t>(0, stage.calls - 1)(random);
  if (place < StageTotals::kSampleSize) stage.sample_ms[place] = ms;
}

StageSummary summary_of(const StageTotals::Stage& stage) {
  const StageCall& total = stage.total;
  return {.stage = total.stage,
          .variant = total.variant,
          .in_loop = total.in_loop,
          .calls = stage.calls,
          .total_ms = total.ms,
          .median_ms = median_of(stage.sample_ms),
          .bytes = total.bytes / stage.calls,
          .gb_per_s = total.ms > 0 ? static_cast<double>(total.bytes) / total.ms / 1e6 : 0,
          .noise_ms = noise_of_median(stage.sample_ms),
          .multiply_adds = total.multiply_adds / static_cast<double>(stage.calls)};
}

}  // namespace

void StageTotals::add(const StageCall& call) {
  auto stage = std::ranges::find_if(stages, [&](const Stage& each) {
    return each.total.stage == call.stage && each.total.variant == call.variant &&
           each.total.in_loop == call.in_loop;
  });
  if (stage == stages.end()) {
    stage = stages.insert(stage, Stage{{call.step, call.stage, call.variant, 0, 0, call.in_loop}});
  }
  stage->total.ms += call.ms;
  stage->total.bytes += call.bytes;
  stage->total.multiply_adds += call.multiply_adds;
  add_to_sample(*stage, call.ms);

  if (!call.in_loop) return;
  if (step_sample.empty() || step_sample.latest().step != call.step) {
    step_sample.add({call.step});
    for (const Stage& each : stages)
      step_sample.latest().stage_ms_so_far.push_back(static_cast<float>(each.total.ms));
  }
  StepCost& step = step_sample.latest();
  step.stage_ms_so_far.resize(stages.size());
  step.stage_ms_so_far[stage - stages.begin()] = static_cast<float>(stage->total.ms);
  step.ms += call.ms;
  step.bytes += static_cast<double>(call.bytes);
  step.multiply_adds += call.multiply_adds;
}

std::vector<StageSummary> StageTotals::summaries() const {
  std::vector<StageSummary> all(stages.size());
  std::ranges::transform(stages, all.begin(), summary_of);
  return all;
}

}  // namespace gpusim
