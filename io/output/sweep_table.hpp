#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/output/timing_report.hpp"

namespace gpusim {

/// What a finished run's timings.json says.
struct RunTotals {
  struct Stage {
    std::string name;
    bool in_loop = false;
    double ms = 0;
  };

  std::string device;
  std::int64_t steps = 0;
  double wall_s = 0;
  double loop_ms = 0;
  std::string state_hash;
  std::vector<Stage> stages;
  std::vector<std::string> warnings{};
  std::vector<std::string> failed_checks{};
  std::vector<PowerAccuracy> power_accuracy{};
};

/// Throws if the file is absent or damaged.
RunTotals read_run_totals(const std::filesystem::path& folder);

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
