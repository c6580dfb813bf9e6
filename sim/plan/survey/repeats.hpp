#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace gpusim {

/// How a column repeats itself from row to row. Those of its parts add up in any order.
struct Repeats {
  /// Consecutive rows that hold the same bits.
  struct Streak {
    std::uint64_t bits = 0;
    std::int64_t first = 0;
    std::int64_t length = 0;
  };

  Streak longest{};
  std::int64_t runner_up = 0;  ///< The length of the longest streak of any other value.
  std::int64_t changes = 0;

  void add(const Streak& streak) {
    if (streak.bits != longest.bits)
      runner_up = std::max(runner_up, std::min(streak.length, longest.length));
    if (streak.length > longest.length ||
        (streak.length == longest.length && streak.first < longest.first))
      longest = streak;
  }

  void add(const Repeats& other) {
    add(other.longest);
    runner_up = std::max(runner_up, other.runner_up);
    changes += other.changes;
  }

  /// Adds `rows` values of 8 bytes that lie `stride` apart, the first of which is row `first`.
  template <class T>
  void add(const T* values, std::int64_t stride, std::int64_t first, std::int64_t rows) {
    const auto bits = [&](std::int64_t i) {
      return std::bit_cast<std::uint64_t>(values[i * stride] + T{});  // Adding 0 turns -0 into it.
    };
    Repeats found;
    std::int64_t start = 0;
    for (std::int64_t i = 1; i <= rows; ++i) {
      if (i < rows && bits(i) == bits(start)) continue;
      if (i - start > found.runner_up) found.add(Streak{bits(start), first + start, i - start});
      found.changes += i < rows ? 1 : 0;
      start = i;
    }
    add(found);
  }
};

}  // namespace gpusim
