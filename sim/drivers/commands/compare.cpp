#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/input/fault.hpp"
#include "io/input/measured_costs.hpp"
#include "sim/drivers/commands/commands.hpp"

namespace gpusim {
namespace {

/// Launching a kernel and reading a clock vary by about this much from one process to the next.
constexpr double kLeastNoiseMs = 0.005;

enum class Change { none, slower, faster, unknown };

double joint_noise_ms(const StageCost& a, const StageCost& b) {
  return std::max(std::hypot(a.noise_ms.value_or(0), b.noise_ms.value_or(0)), kLeastNoiseMs);
}

Change change_between(const StageCost& a, const StageCost& b, double threshold) {
  if (!a.is_repeated || !b.is_repeated) return Change::unknown;
  const double noise = joint_noise_ms(a, b);
  if (b.ms - noise > a.ms * (1 + threshold)) return Change::slower;
  return a.ms - noise > b.ms * (1 + threshold) ? Change::faster : Change::none;
}

std::string cost_label(const StageCost& a, const StageCost& b) {
  if (a.variant != b.variant) return fmt::format("{} ({} | {})", a.name, a.variant, b.variant);
  return a.variant.empty() ? a.name : fmt::format("{} ({})", a.name, a.variant);
}

std::string differing_facts(const MeasuredCosts& a, const MeasuredCosts& b) {
  std::string text;
  for (const auto& [key, value] : a.facts) {
    for (const auto& [other_key, other] : b.facts) {
      if (key == other_key && value != other)
        text += fmt::format("  {}: {} | {}\n", key, value, other);
    }
  }
  return text.empty() ? "The problem, the device, the commit and the state_hash are the same.\n"
                      : "They differ in\n" + text;
}

/// The table's rows: a label, and the rest of the line.
class CostTable {
 public:
  CostTable() { add("median of a call", "A ms", "B ms", "B / A", "noise"); }

  void add(const StageCost& a, const StageCost& b, Change change) {
    const char* verdict = change == Change::slower   ? "  slower"
                          : change == Change::faster ? "  faster"
                                                     : "";
    const bool has_noise = change != Change::unknown && (a.noise_ms || b.noise_ms) && a.ms > 0;
    add(cost_label(a, b), milliseconds(a), milliseconds(b),
        a.ms > 0 ? fmt::format("{:.3f}", b.ms / a.ms) : "-",
        has_noise ? fmt::format("{:.1f}%", 100 * joint_noise_ms(a, b) / a.ms) : "-", verdict);
  }
  void add_only_in_a(const StageCost& a) { add(cost_label(a, a), milliseconds(a), "-", "-", "-"); }
  void add_only_in_b(const StageCost& b) { add(cost_label(b, b), "-", milliseconds(b), "-", "-"); }

  void print(std::ostream& out) const {
    std::size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, row.first.size());
    for (const auto& [label, rest] : rows_) out << fmt::format("{:<{}}{}\n", label, width, rest);
  }

 private:
  static std::string milliseconds(const StageCost& cost) { return fmt::format("{:.3f}", cost.ms); }

  void add(std::string label, std::string_view a, std::string_view b, std::string_view ratio,
           std::string_view noise, std::string_view verdict = "") {
    rows_.emplace_back(std::move(label),
                       fmt::format(" {:>11} {:>11} {:>8} {:>8}{}", a, b, ratio, noise, verdict));
  }

  std::vector<std::pair<std::string, std::string>> rows_;
};

/// Takes the stage out of `others`: that of the same variant, or else of any.
std::optional<StageCost> take_counterpart(const StageCost& stage, std::vector<StageCost>& others) {
  auto found = std::ranges::find_if(others, [&](const StageCost& other) {
    return other.name == stage.name && other.variant == stage.variant;
  });
  if (found == others.end()) found = std::ranges::find(others, stage.name, &StageCost::name);
  if (found == others.end()) return std::nullopt;
  StageCost counterpart = std::move(*found);
  others.erase(found);
  return counterpart;
}

}  // namespace

bool compare_command(const std::filesystem::path& a_path, const std::filesystem::path& b_path,
                     double threshold, std::ostream& out) {
  const MeasuredCosts a = read_measured_costs(a_path);
  MeasuredCosts b = read_measured_costs(b_path);
  if (a.is_benchmark != b.is_benchmark) {
    refuse("a run cannot be compared with a benchmark: {} and {}", a.file.string(),
           b.file.string());
  }
  CostTable table;
  std::vector<std::string> slower;
  for (const StageCost& stage : a.stages) {
    if (const std::optional<StageCost> other = take_counterpart(stage, b.stages)) {
      const Change change = change_between(stage, *other, threshold);
      table.add(stage, *other, change);
      if (change == Change::slower) slower.push_back(stage.name);
    } else {
      table.add_only_in_a(stage);
    }
  }
  for (const StageCost& stage : b.stages) table.add_only_in_b(stage);

  out << fmt::format("A: {}\nB: {}\n{}\n", a.file.string(), b.file.string(), differing_facts(a, b));
  table.print(out);
  out << fmt::format("\nSlower in B by over {:g}%, beyond the noise: ", 100 * threshold)
      << (slower.empty() ? "no stage" : fmt::format("{}", fmt::join(slower, "; "))) << '\n';
  return !slower.empty();
}

}  // namespace gpusim
