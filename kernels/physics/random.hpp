#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/physics/philox.hpp"
#include "layouts/particle.hpp"

// Counter-based random numbers: each is a function of the seed and of what it is for, so neither
// the device, the resolution nor the order of the work changes it.

namespace gpusim {

enum class RandomStream : std::uint32_t { modes, uniform_positions };

GPUSIM_HD FourWords random_words(std::uint64_t seed, RandomStream stream, std::uint32_t a,
                                 std::uint32_t b, std::uint32_t c) {
  return philox({{a, b, c, static_cast<std::uint32_t>(stream)}}, seed);
}

/// In [0, 1).
GPUSIM_HD float unit_interval(std::uint32_t word) {
  return static_cast<float>(word >> 8U) * 0x1p-24F;
}

/// A mode of white noise of unit variance.
struct RandomMode {
  float modulus;
  float half_turns;  ///< The phase over pi.
};

/// Opposite wave vectors get conjugate modes, so that the field is real.
GPUSIM_HD RandomMode random_mode(std::uint64_t seed, const Int3& n) {
  const int leading = n.z != 0 ? n.z : n.y != 0 ? n.y : n.x;
  const int sign = leading < 0 ? -1 : 1;
  const auto words = random_words(seed, RandomStream::modes, sign * n.x, sign * n.y, sign * n.z);
  const float above_zero = (static_cast<float>(words.v[0]) + 0.5F) * 0x1p-32F;
  return {sqrtf(-logf(above_zero)), static_cast<float>(2 * sign) * unit_interval(words.v[1])};
}

}  // namespace gpusim
