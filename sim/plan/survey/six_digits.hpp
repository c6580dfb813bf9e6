#pragma once

#include <cmath>

namespace gpusim {

/// For a computed value that goes into config.toml: a resumed run compares it, perhaps on a machine
/// whose mathematical library rounds otherwise.
inline double to_six_digits(double value) {
  if (value == 0) return 0;
  const double scale = std::pow(10, 5 - std::floor(std::log10(std::abs(value))));
  return std::round(value * scale) / scale;
}

}  // namespace gpusim
