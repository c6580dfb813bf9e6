#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/output/timing_report.hpp"

namespace gpusim {

/// All calls of one variant of a stage, either inside the step loop or outside it.
struct StageSummary {
  std::string stage;
  std::string variant;
  bool in_loop = false;
  std::int64_t calls = 0;
  double total_ms = 0;
  double median_ms = 0;
  std::uint64_t bytes = 0;   ///< Of one call, on average.
  double gb_per_s = 0;       ///< 0 where bytes are not counted.
  double noise_ms = 0;       ///< Two standard errors of the median; 0 for a single call.
  double multiply_adds = 0;  ///< Of one call, on average.

  /// Of the ceiling that bounds it; 0 if its work is not counted, or goes to another rank.
  [[nodiscard]] double share_of(const PeakRates& peak_rates) const {
    if (is_exchange(stage)) return 0;
    return peak_rates.share(static_cast<double>(bytes), multiply_adds,
                            total_ms / static_cast<double>(calls));
  }
  [[nodiscard]] const char* bound(const PeakRates& peak_rates) const {
    return is_exchange(stage) ? "" : peak_rates.bound(static_cast<double>(bytes), multiply_adds);
  }
};

/// In the order of their first calls.
std::vector<StageSummary> summarise_stages(const std::vector<StageCall>& calls);

}  // namespace gpusim
