#pragma once

#include <limits>

namespace gpusim::config {

/// The finite numbers that a key accepts.
struct Range {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  double low = -unbounded;
  double high = unbounded;
  bool includes_low = true;

  static constexpr Range above(double low, double high = unbounded) { return {low, high, false}; }

  [[nodiscard]] constexpr bool contains(double value) const {
    return value > -unbounded && value < unbounded && value <= high &&
           (includes_low ? value >= low : value > low);
  }
};

}  // namespace gpusim::config
