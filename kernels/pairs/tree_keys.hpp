#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/physics/pair_force.hpp"

// A key is 7 bits of shell and 19 bits of each coordinate, interleaved. In a periodic box there is
// one shell. An isolated system has nested cubes about its origin, each twice the one before, as
// floats do: so a far outlier costs the rest no resolution.

namespace gpusim {

inline constexpr int kShellBits = 7;
inline constexpr int kAxisBits = 19;
inline constexpr std::uint64_t kKeyOfNonFinite = ~std::uint64_t{0};

/// Keys that share this many bits lie in a cube a quarter as wide as their box or their shell.
inline constexpr int kQuarterBits = kShellBits + 6;

/// `fraction` runs from 0 to 1 across the shell.
GPUSIM_HD std::uint64_t dilated_coordinate(float fraction) {
  constexpr float kCells = 1 << kAxisBits;
  std::uint64_t bits = static_cast<std::uint32_t>(lesser(fraction * kCells, kCells - 1));
  bits = (bits | bits << 32U) & 0x001f00000000ffffULL;
  bits = (bits | bits << 16U) & 0x001f0000ff0000ffULL;
  bits = (bits | bits << 8U) & 0x100f00f00f00f00fULL;
  bits = (bits | bits << 4U) & 0x10c30c30c30c30c3ULL;
  return (bits | bits << 2U) & 0x1249249249249249ULL;
}

GPUSIM_HD float largest_coordinate(const Vec3& x) {
  return greater(fabsf(x.x), greater(fabsf(x.y), fabsf(x.z)));
}

GPUSIM_HD Vec3 lesser(const Vec3& a, const Vec3& b) {
  return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

GPUSIM_HD Vec3 greater(const Vec3& a, const Vec3& b) {
  return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

/// `box` is zero for an isolated system.
GPUSIM_HD std::uint64_t tree_key(const Vec3& x, float box) {
  if (!(squared_length(x) < INFINITY)) return kKeyOfNonFinite;
  constexpr std::uint32_t kInnermost = 127 - 40;  // The exponent field of 2^-40.
  const std::uint32_t exponent = as_word(greater(largest_coordinate(x), 0x1p-40F)) >> 23U;
  const float scale = box > 0 ? 1 / box : as_float((252 - exponent) << 23U);
  const float shift = box > 0 ? 0 : 0.5F;
  const std::uint64_t shell = box > 0 ? 0 : exponent - kInnermost;
  return shell << (3 * kAxisBits) | dilated_coordinate(fmaf(x.x, scale, shift)) << 2U |
         dilated_coordinate(fmaf(x.y, scale, shift)) << 1U |
         dilated_coordinate(fmaf(x.z, scale, shift));
}

GPUSIM_HD int leading_zeros(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __clzll(static_cast<long long>(word));
#else
  return __builtin_clzll(word);
#endif
}

/// How many leading bits two different places share, of their keys and then of themselves.
GPUSIM_HD int shared_bits(const std::uint64_t* keys, std::uint64_t a, std::uint64_t b) {
  const std::uint64_t difference = keys[a] ^ keys[b];
  return difference != 0 ? leading_zeros(difference) : 64 + leading_zeros(a ^ b);
}

}  // namespace gpusim
