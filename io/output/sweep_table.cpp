#include "io/output/sweep_table.hpp"

#include <algorithm>
#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "io/output/csv_field.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using Line = std::vector<std::string>;

/// In the order that they first appear.
std::vector<std::string> stage_names(const SweepTable& table, bool only_loop) {
  std::vector<std::string> names;
  for (const SweepRow& row : table.rows) {
    if (!row.totals) continue;
    for (const RunTotals::Stage& stage : row.totals->stages) {
      const bool is_new = std::find(names.begin(), names.end(), stage.name) == names.end();
      if (is_new && (stage.in_loop || !only_loop)) names.push_back(stage.name);
    }
  }
  return names;
}

std::string stage_ms(const RunTotals& totals, const std::string& name, bool only_loop) {
  double ms = 0;
  for (const RunTotals::Stage& stage : totals.stages) {
    if (stage.name == name && (stage.in_loop || !only_loop)) ms += stage.ms;
  }
  return fmt::format("{:.3f}", ms);
}

/// The titles, and then the members.
std::vector<Line> cells(const SweepTable& table, bool only_loop) {
  const std::vector<std::string> stages = stage_names(table, only_loop);
  Line titles{"member"};
  titles.insert(titles.end(), table.keys.begin(), table.keys.end());
  titles.insert(titles.end(), {"status", "state_hash", "device", "steps", "wall_s", "loop_ms"});
  for (const std::string& stage : stages) titles.push_back(stage + "_ms");

  std::vector<Line> lines(1, titles);
  for (const SweepRow& row : table.rows) {
    Line line{std::to_string(lines.size() - 1)};
    line.insert(line.end(), row.values.begin(), row.values.end());
    line.push_back(row.status);
    if (const auto& totals = row.totals) {
      line.insert(line.end(),
                  {totals->state_hash, totals->device, std::to_string(totals->steps),
                   fmt::format("{:.3f}", totals->wall_s), fmt::format("{:.3f}", totals->loop_ms)});
      for (const std::string& stage : stages) line.push_back(stage_ms(*totals, stage, only_loop));
    }
    line.resize(titles.size());
    for (std::string& cell : line) cell = one_line(cell);
    lines.push_back(line);
  }
  return lines;
}

std::string warnings(const SweepRow& row) {
  return row.totals ? one_line(fmt::to_string(fmt::join(row.totals->warnings, " | "))) : "";
}

}  // namespace

RunTotals read_run_totals(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "timings.json";
  try {
    const nlohmann::json json = nlohmann::json::parse(std::ifstream(file));
    RunTotals totals{json.at("device"),  json.at("steps"),      json.at("wall_s"),
                     json.at("loop_ms"), json.at("state_hash"), {}};
    for (const nlohmann::json& stage : json.at("stages")) {
      totals.stages.push_back({stage.at("name"), stage.at("in_loop"), stage.at("total_ms")});
    }
    totals.warnings = json.value("warnings", totals.warnings);
    totals.failed_checks = json.value("failed_checks", totals.failed_checks);
    for (const nlohmann::json& at : json.value("power_accuracy", nlohmann::json::array()))
      totals.power_accuracy.push_back({at.at("time"), at.at("k_1_percent"), at.at("k_5_percent")});
    return totals;
  } catch (const nlohmann::json::exception&) {
    throw std::runtime_error(file.string() + ": cannot read the timings");
  }
}

std::string sweep_text(const SweepTable& table) {
  const std::vector<Line> lines = cells(table, true);
  std::vector<std::size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string text;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const Line& line = lines[row];
    for (std::size_t i = 0; i < line.size(); ++i)
      text += fmt::format("{:>{}}  ", line[i], widths[i]);
    text += row == 0 ? "warnings" : warnings(table.rows[row - 1]);
    text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
  }
  for (std::size_t member = 0; member < table.rows.size(); ++member) {
    const std::string& error = table.rows[member].error;
    if (!error.empty()) text += fmt::format("member {} failed: {}\n", member, one_line(error));
  }
  return text;
}

std::string sweep_csv(const SweepTable& table) {
  const std::vector<Line> lines = cells(table, false);
  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (const std::string& cell : lines[i]) text += csv_field(cell) + ',';
    text += i == 0 ? "error,warnings\n"
                   : fmt::format("{},{}\n", csv_field(table.rows[i - 1].error),
                                 csv_field(warnings(table.rows[i - 1])));
  }
  return text;
}

}  // namespace gpusim
