#pragma once

#include <cstring>

#include "kernels/exact/exact_pairs.cuh"

namespace gpusim {

/// A double from 2^52 to 2^53 is a whole number, and its bits count up with it. So adding this
/// rounds a term of under 2^51, and sums of the bits have no order.
inline constexpr double kRounder = 0x1.8p52;

GPUSIM_HD std::uint64_t bits_of(double value) {
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/// A batch of consecutive slots, listed by the cells of Ewald's mesh. Lengths are in those cells.
struct EwaldCells {
  ExactSources sources;
  int side;
  double cells_per_length;
  std::int64_t first_slot;
  std::uint32_t* slots;         ///< By place, from first_slot.
  const std::uint32_t* starts;  ///< The first place of each cell, and the end.

  /// From 0 to under `side`.
  [[nodiscard]] GPUSIM_HD double wrapped(double coordinate) const {
    const double x = coordinate * cells_per_length;
    if (x >= 0 && x < side) return x;
    const double image = x - side * floor(x / side);
    return image >= 0 && image < side ? image : 0;
  }
  [[nodiscard]] GPUSIM_HD Double3 wrapped(const Double3& x) const {
    return {wrapped(x.x), wrapped(x.y), wrapped(x.z)};
  }

  [[nodiscard]] GPUSIM_HD std::int64_t slot_at(std::int64_t place) const {
    return first_slot + slots[place];
  }
  [[nodiscard]] GPUSIM_HD Double3 position(std::int64_t slot) const {
    return wrapped(sources.particles.exact_position(slot));
  }
  [[nodiscard]] GPUSIM_HD int index(int x, int y, int z) const { return (x * side + y) * side + z; }

  // For counting_sort.
  [[nodiscard]] GPUSIM_HD Double3 load(std::int64_t i) const {
    return sources.particles.exact_position(first_slot + i);
  }
  [[nodiscard]] GPUSIM_HD std::uint32_t bin(const Double3& loaded) const {
    const Double3 x = wrapped(loaded);
    return index(static_cast<int>(x.x), static_cast<int>(x.y), static_cast<int>(x.z));
  }
  GPUSIM_HD void put(std::uint32_t place, std::int64_t i, const Double3& /*loaded*/) const {
    slots[place] = static_cast<std::uint32_t>(i);
  }
};

}  // namespace gpusim
