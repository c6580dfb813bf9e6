#pragma once

#include <algorithm>
#include <cmath>

namespace gpusim {

/// Headers in single precision, and values typed with seven digits, are no disagreement.
inline constexpr double header_tolerance = 1e-6;

inline bool nearly_equal(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * std::max(std::abs(a), std::abs(b));
}

}  // namespace gpusim
