#pragma once

#include <algorithm>

namespace gpusim {

/// The most that a device was measured to do. A rate of 0 is not known.
struct PeakRates {
  double copy_gb_per_s = 0;  ///< Read plus written.
  double multiply_adds_per_s = 0;

  [[nodiscard]] double memory_ms(double bytes) const {
    return copy_gb_per_s > 0 ? 1e-6 * bytes / copy_gb_per_s : 0;
  }
  [[nodiscard]] double arithmetic_ms(double multiply_adds) const {
    return multiply_adds_per_s > 0 ? 1e3 * multiply_adds / multiply_adds_per_s : 0;
  }

  /// What that work takes at the peak rate that bounds it; 0 if neither is counted.
  [[nodiscard]] double least_ms(double bytes, double multiply_adds) const {
    return std::max(memory_ms(bytes), arithmetic_ms(multiply_adds));
  }

  /// Its share of that rate, when it takes `ms`.
  [[nodiscard]] double share(double bytes, double multiply_adds, double ms) const {
    return ms > 0 ? least_ms(bytes, multiply_adds) / ms : 0;
  }

  [[nodiscard]] const char* bound(double bytes, double multiply_adds) const {
    if (least_ms(bytes, multiply_adds) == 0) return "";
    return arithmetic_ms(multiply_adds) > memory_ms(bytes) ? "arithmetic" : "memory";
  }
};

}  // namespace gpusim
