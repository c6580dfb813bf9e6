#pragma once

#include <array>
#include <complex>
#include <vector>

#include "kernels/backend/fft3d.hpp"

namespace gpusim {

/// The terms of the density contrast's Fourier series, up to kMost fundamentals along each axis.
/// Those that a mesh does not have are zero.
struct LargeModes {
  static constexpr int kMost = 6;
  static constexpr int kSide = 2 * kMost + 1;
  static constexpr int kCount = kSide * kSide * (kMost + 1);

  std::vector<FourierMode> values;  ///< By x and y from -kMost, and z from 0, which runs fastest.

  [[nodiscard]] std::complex<double> at(const std::array<int, 3>& n) const {
    const int sign = n[2] < 0 ? -1 : 1;
    const FourierMode value =
        values[((sign * n[0] + kMost) * kSide + sign * n[1] + kMost) * (kMost + 1) + sign * n[2]];
    return {value.re, static_cast<double>(sign) * value.im};
  }
};

}  // namespace gpusim
