#pragma once

#include <algorithm>
#include <cmath>

#include "io/output/bench_report.hpp"

// When a measurement has been repeated enough, and when two differ. `bench` and the tuner share
// both.

namespace gpusim {

struct Effort {
  static constexpr int kMostRepeats = 200;

  int least_repeats = 5;
  double noise = 0.01;   ///< Over the median.
  double seconds = 0.5;  ///< For one measurement, once it has its least repeats.

  [[nodiscard]] bool is_enough(const Timing& timing, double spent_ms) const {
    return timing.noise() <= noise || spent_ms >= 1e3 * seconds || timing.repeats >= kMostRepeats;
  }
};

struct Estimate {
  double ms = 0;
  double noise_ms = 0;
};

/// Where its arrays happen to lie moves a pipeline's time by up to this share, which no repeats
/// show.
inline constexpr double kLeastTieMargin = 0.02;

/// Or else the two are a tie, or `b` is faster.
inline bool is_faster(const Estimate& a, const Estimate& b, double margin = kLeastTieMargin) {
  return b.ms - a.ms > std::max(std::hypot(a.noise_ms, b.noise_ms), margin * b.ms);
}

}  // namespace gpusim
