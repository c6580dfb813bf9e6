#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/output/run_totals.hpp"

namespace gpusim {

struct SweepRow {
  std::vector<std::string> values;  ///< One for each swept key.
  std::string status;
  std::string error;
  std::optional<RunTotals> totals;  ///< Of a finished member.
};

/// A row for each member, in order.
struct SweepTable {
  std::vector<std::string> keys;
  std::vector<SweepRow> rows;
};

/// For people: the stages of the step loop alone, and the errors below.
std::string sweep_text(const SweepTable& table);

/// With every stage.
std::string sweep_csv(const SweepTable& table);

}  // namespace gpusim
