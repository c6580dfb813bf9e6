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

/// Gives each order the step and the marks that it has under the winning layout, so that the two
/// tables cannot disagree.
inline void judge_under(const BenchRow& winner, std::span<const BenchRow> steps,
                        std::span<BenchRow> orders) {
  for (BenchRow& order : orders) {
    for (const BenchRow& step : steps) {
      if (step.group != winner.group || step.name != order.name) continue;
      order = {order.group, order.name,   order.timing,       step.step_ms,
               step.winner, step.skipped, step.step_noise_ms, step.tie};
    }
  }
}

}  // namespace gpusim
