#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "kernels/physics/philox.hpp"

namespace gpusim {

/// As many random numbers as one particle needs: a function of the seed, its row and their use.
class RowRandom {
 public:
  enum class Use : std::uint32_t { pair = 16, position, velocity };  ///< Clear of RandomStream.

  RowRandom(std::uint64_t seed, std::int64_t row, Use use)
      : seed_(seed),
        counter_{{0, static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(row >> 32),
                  static_cast<std::uint32_t>(use)}} {}

  /// In (0, 1).
  double uniform() {
    if (used_ == 4) {
      words_ = philox(counter_, seed_);
      ++counter_.v[0];
      used_ = 0;
    }
    return (words_.v[used_++] + 0.5) * 0x1p-32;
  }

  /// With unit variance, by Box and Muller's method.
  double normal() {
    const double length = std::sqrt(-2 * std::log(uniform()));
    return length * std::cos(2 * M_PI * uniform());
  }

  /// A vector of this length in any direction, by Marsaglia's method.
  std::array<double, 3> vector(double length) {
    for (;;) {
      const double a = 2 * uniform() - 1;
      const double b = 2 * uniform() - 1;
      const double square = a * a + b * b;
      if (square >= 1) continue;
      const double across = 2 * length * std::sqrt(1 - square);
      return {a * across, b * across, length * (1 - 2 * square)};
    }
  }

 private:
  std::uint64_t seed_;
  FourWords counter_;
  FourWords words_{};
  int used_ = 4;
};

}  // namespace gpusim
