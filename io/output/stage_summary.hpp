#pragma once

#include "gpusim/results.hpp"
#include "io/output/timing_report.hpp"

namespace gpusim {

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
