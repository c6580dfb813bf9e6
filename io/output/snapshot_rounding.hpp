#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "io/hdf5/dataset.hpp"

namespace gpusim {

/// Clears the low bits of a dataset's values, so that they compress. They stay ordinary floats.
/// The default changes nothing.
struct ValueRounding {
  /// To multiples of a power of two, with at most that error. What would reach `limit` is kept.
  static ValueRounding within(double error, double limit = INFINITY) {
    return {error > 0 ? std::exp2(std::ilogb(error) + 1) : 0, limit, false};
  }

  /// To 11 significant bits.
  static ValueRounding relative() { return {0, INFINITY, true}; }

  void state_in(const hdf5::Dataset& dataset) const {
    dataset.write_scalar(is_relative ? "MaxRelativeError" : "MaxError",
                         is_relative ? 0x1p-11 : step / 2);
  }

  template <class Real>
  void apply(std::span<Real> values) const {
    if (is_relative) {
      // Veltkamp's splitting.
      for (Real& value : values) {
        const double scaled = value * (0x1p42 + 1), rounded = scaled - (scaled - value);
        value = std::abs(rounded) <= std::numeric_limits<Real>::max() ? static_cast<Real>(rounded)
                                                                      : value;
      }
    } else if (step > 0) {
      for (Real& value : values) {
        // Adding zero turns -0 into +0.
        const auto rounded = static_cast<Real>(std::nearbyint(value / step) * step + 0.0);
        value = std::abs(rounded) < static_cast<Real>(limit) ? rounded : value;
      }
    }
  }

  double step = 0;
  double limit = INFINITY;
  bool is_relative = false;
};

}  // namespace gpusim
