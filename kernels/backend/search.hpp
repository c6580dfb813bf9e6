#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// The first index in [low, high) of ascending values that holds `wanted` or more; else `high`.
template <class T>
GPUSIM_HD std::uint32_t first_at_least(const T* values, std::uint32_t low, std::uint32_t high,
                                       T wanted) {
  while (low < high) {
    const std::uint32_t middle = low + (high - low) / 2;
    if (values[middle] < wanted) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The range that holds `item`, of `ranges` that begin at ascending `starts`, the first at 0.
GPUSIM_HD std::uint32_t range_of(const std::uint32_t* starts, std::uint32_t ranges,
                                 std::uint32_t item) {
  return first_at_least(starts, 0, ranges, item + 1) - 1;
}

}  // namespace gpusim
