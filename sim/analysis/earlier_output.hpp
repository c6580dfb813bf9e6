#pragma once

#include <cmath>

#include "sim/engine/run_observer.hpp"

namespace gpusim {

/// Whether the finished run that this one continues has written the file, for that `time`. It then
/// stays as it is, though the run be done again from its start. Only the first rank knows.
inline bool is_earlier_output(const ObserverContext& context, const FileSeries& series,
                              std::int64_t index, double time) {
  const TimeConfig& times = context.plan.config.time;
  return !times.earlier_ends.empty() && context.files->is_earlier(series, index) &&
         std::abs(time - *times.start) <=
             (1 + 1e-7) * std::abs(times.earlier_ends.back() - *times.start);
}

}  // namespace gpusim
