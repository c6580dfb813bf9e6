#pragma once

#include <span>
#include <string_view>

#include "sim/drivers/bench/effort.hpp"

namespace gpusim {

/// Goes by the rows' steps, or where they have none, by their own times. If several cannot be told
/// from the fastest, they are marked as a tie, and the row of `group` and `name` wins if it is one
/// of them. Returns the winner, or null if all were skipped.
inline const BenchRow* mark_winner(std::span<BenchRow> rows, std::string_view group,
                                   std::string_view name, double margin) {
  const auto cost = [](const BenchRow& row) {
    return row.step_ms > 0 ? Estimate{row.step_ms, row.step_noise_ms}
                           : Estimate{row.timing.median_ms, row.timing.noise_ms};
  };
  BenchRow* winner = nullptr;
  for (BenchRow& row : rows) {
    if (row.skipped.empty() && (winner == nullptr || cost(row).ms < cost(*winner).ms))
      winner = &row;
  }
  if (winner == nullptr) return nullptr;
  BenchRow& fastest = *winner;
  for (BenchRow& row : rows) {
    if (!row.skipped.empty() || &row == &fastest || is_faster(cost(fastest), cost(row), margin))
      continue;
    row.tie = fastest.tie = true;
    if (row.group == group && row.name == name) winner = &row;
  }
  winner->winner = true;
  return winner;
}

}  // namespace gpusim
