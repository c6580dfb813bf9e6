#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gpusim {

struct StageCost {
  std::string name;
  std::string variant;  ///< Of a run's stage, if it has several.
  double ms = 0;        ///< Of one call.
  /// How far `ms` may be off, if the file says.
  std::optional<double> noise_ms;
  bool is_repeated = true;  ///< Often enough for a difference to mean something.
};

/// What a timings.json or a bench.json says.
struct MeasuredCosts {
  std::filesystem::path file;
  bool is_benchmark = false;
  std::vector<std::pair<std::string, std::string>> facts;  ///< The problem, card, commit and so on.
  std::vector<StageCost> stages;
};

/// From such a file, or from a folder that holds one. Throws InputError for anything else.
MeasuredCosts read_measured_costs(const std::filesystem::path& path);

}  // namespace gpusim
