#pragma once

#include <optional>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/stage_totals.hpp"
#include "io/output/timing_rows.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// The timings of a run, over all the processes that led to its present state. It takes the clock's
/// calls as they come, and keeps only their totals.
class TimingHistory {
 public:
  /// `wall` has run since this process took the run up. The calls also go into timings.csv,
  /// unless `files` is null. Every argument must outlive it.
  TimingHistory(StageClock& clock, const Stopwatch& wall, const Ranks& ranks, RunFiles* files,
                const Log& log);
  TimingHistory(const TimingHistory&) = delete;
  TimingHistory& operator=(const TimingHistory&) = delete;
  ~TimingHistory() { clock_.hand_calls_to(nullptr); }

  /// Before the first step.
  void load(const Entries& entries);

  // Both are collective, and bring timings.csv up to date.
  [[nodiscard]] Entries save();
  void fill_in(TimingReport& report);

 private:
  void add(const StageCall& call);

  StageClock& clock_;
  const Stopwatch& wall_;
  Ranks ranks_;
  std::optional<TimingRows> rows_;  ///< On the first rank.
  std::uint64_t file_bytes_ = 0;
  StageTotals totals_;
  StageTotals of_this_process_;
  TimingReport earlier_;  ///< The loop and wall times, and the spreads, of the processes before.
};

}  // namespace gpusim
