#pragma once

#include <cstdint>
#include <vector>

#include "gpusim/results.hpp"
#include "io/output/even_sample.hpp"
#include "io/output/timing_report.hpp"

namespace gpusim {

/// What the stages of one step took together, inside the loop.
struct StepCost {
  std::int64_t step = 0;
  double ms = 0;
  double bytes = 0;
  double multiply_adds = 0;
  std::vector<float> stage_ms_so_far{};  ///< With the steps before, in the order of the stages.
};

/// Sums up the calls of a run of any length, in bounded memory.
class StageTotals {
 public:
  /// Past this many calls, a stage's median is that of a random sample of them.
  static constexpr std::int64_t kSampleSize = 1024;

  struct Stage {
    StageCall total;  ///< With the sums of the times and of the bytes.
    std::int64_t calls = 0;
    std::vector<double> sample_ms{};
  };

  void add(const StageCall& call);

  /// In the order of their first calls.
  [[nodiscard]] std::vector<StageSummary> summaries() const;
  [[nodiscard]] std::vector<StepCost> steps() const { return step_sample.items(); }

  std::vector<Stage> stages;
  EvenSample<StepCost> step_sample{512};
};

/// Of the peak rate that bounds it; 0 if its work is not counted, or goes to another rank.
inline double share_of(const StageSummary& stage, const PeakRates& peak_rates) {
  if (is_exchange(stage.stage)) return 0;
  return peak_rates.share(static_cast<double>(stage.bytes), stage.multiply_adds,
                          stage.total_ms / static_cast<double>(stage.calls));
}

inline const char* bound_of(const StageSummary& stage, const PeakRates& peak_rates) {
  if (is_exchange(stage.stage)) return "";
  return peak_rates.bound(static_cast<double>(stage.bytes), stage.multiply_adds);
}

}  // namespace gpusim
