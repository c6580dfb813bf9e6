#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace gpusim {

inline double median_of(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Two standard errors, from the jumps between one call and the next, which a cost that drifts
/// through the run does not widen. Under normal noise the median jump is 0.954 sigma, and a median
/// of n is good to 1.253 sigma / sqrt(n).
inline double noise_of_median(const std::vector<double>& ms) {
  if (ms.size() < 2) return 0;
  std::vector<double> jumps(ms.size() - 1);
  for (std::size_t i = 0; i < jumps.size(); ++i) jumps[i] = std::abs(ms[i + 1] - ms[i]);
  return 2 * 1.253 / 0.954 * median_of(jumps) / std::sqrt(ms.size());
}

}  // namespace gpusim
