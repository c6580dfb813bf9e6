#pragma once

#include <algorithm>
#include <cstdint>

namespace gpusim {

/// Consecutive rows, planes or columns.
struct Interval {
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] constexpr std::int64_t end() const { return first + count; }

  [[nodiscard]] constexpr Interval within(const Interval& other) const {
    const std::int64_t from = std::max(first, other.first);
    return {from, std::max<std::int64_t>(std::min(end(), other.end()) - from, 0)};
  }
};

}  // namespace gpusim
