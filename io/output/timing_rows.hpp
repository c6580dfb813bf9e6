#pragma once

#include <cstdint>
#include <vector>

#include "io/output/growing_table.hpp"
#include "io/output/timing_report.hpp"

namespace gpusim {

/// timings.csv. It has a row for each call until it reaches kMostDetailedBytes. From there on a row
/// sums a stage's calls while the step's number grows by 1 %, so the file grows as its logarithm.
class TimingRows {
 public:
  static constexpr std::uint64_t kMostDetailedBytes = 6'000'000;

  /// Both must outlive it.
  TimingRows(RunFiles& files, const Log& log) : files_(files), log_(log) {}

  void add(const StageCall& call);

  /// Brings the file up to date, and returns its size. A resumed run goes on from there.
  std::uint64_t flush();
  void go_on_from(std::uint64_t size) { table_.go_on_from(size); }

 private:
  void append(const StageCall& row);
  void append_sums();

  RunFiles& files_;
  const Log& log_;
  GrowingTable table_{kTimingsFile, kTimingsHeading};
  std::vector<StageCall> sums_;  ///< Not yet in the table. Each has the step of its first call.
};

}  // namespace gpusim
