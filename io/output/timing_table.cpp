#include <algorithm>

#include <fmt/format.h>

#include "io/output/stage_totals.hpp"
#include "io/output/timing_report.hpp"

namespace gpusim {
namespace {

std::string label(const StageSummary& stage) {
  return stage.variant.empty() ? stage.stage : fmt::format("{} ({})", stage.stage, stage.variant);
}

std::string per_cent(double part, double whole) {
  return whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "-";
}

/// The stages inside the loop as shares of its time, or the others as shares of the whole run's.
std::string section(const TimingReport& report, const std::vector<StageSummary>& stages,
                    bool in_loop) {
  const std::string title = in_loop ? "step loop" : "start-up and output";
  const double whole_ms = in_loop ? report.loop_ms : 1e3 * report.wall_s;
  std::size_t width = 20;
  for (const StageSummary& stage : stages) width = std::max(width, label(stage).size() + 2);
  const auto row = [&](const std::string& name, const auto&... cells) {
    return fmt::format("{:<{}}", name, width) +
           fmt::format("{:>7}{:>12}{:>11}{:>9}{:>9}{:>9}{:>9}\n", cells...);
  };

  std::string rows;
  for (const StageSummary& stage : stages) {
    if (stage.in_loop != in_loop) continue;
    const bool counted = stage.gb_per_s > 0;
    rows += row("  " + label(stage), stage.calls, fmt::format("{:.3f}", stage.total_ms),
                fmt::format("{:.3f}", stage.median_ms), per_cent(stage.total_ms, whole_ms),
                counted ? fmt::format("{:.1f}", stage.gb_per_s) : "-",
                counted ? per_cent(stage.gb_per_s, report.copy_gb_per_s) : "-",
                stage.multiply_adds > 0 ? per_cent(share_of(stage, report.peak_rates()), 1) : "-");
  }
  if (rows.empty()) return {};
  return row(title, "calls", "total ms", "median ms", in_loop ? "share" : "of wall", "GB/s",
             "of copy", "of FMA") +
         rows + '\n';
}

std::string spread_section(const TimingReport& report) {
  if (report.ranks == 1) return {};
  std::string text = fmt::format("{:<24}{:>12}{:>12}{:>13}{:>12}\n",
                                 fmt::format("step loop, {} ranks", report.ranks), "least ms",
                                 "mean ms", "greatest ms", "MB sent");
  for (const StageSpread& spread : report.spreads) {
    if (!spread.in_loop) continue;
    text += fmt::format(
        "  {:<22}{:>12.3f}{:>12.3f}{:>13.3f}{:>12}\n", spread.stage, spread.least_ms,
        spread.mean_ms, spread.greatest_ms,
        is_exchange(spread.stage) ? fmt::format("{:.3f}", spread.mean_bytes / 1e6) : "-");
  }
  return text + '\n';
}

}  // namespace

std::string timing_table(const TimingReport& report) {
  const std::vector<StageSummary> stages = report.totals->summaries();
  std::string text =
      section(report, stages, true) + spread_section(report) + section(report, stages, false);
  const auto line = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<12}{}\n", name, value);
  };
  const std::string threads =
      report.device == "cpu" ? fmt::format(", {} threads", report.threads) : "";
  line("device", fmt::format("{}: {}{}; copies {:.1f} GB/s", report.device, report.device_name,
                             threads, report.copy_gb_per_s));
  const std::string mesh = report.mesh > 0 ? fmt::format(" {}^3 mesh,", report.mesh) : "";
  line("problem",
       fmt::format("{} particles,{} {} steps; peak memory {:.1f} MB", report.particles, mesh,
                   report.steps, static_cast<double>(report.peak_device_bytes) / 1e6));
  if (report.forces > 0) {
    line("loop", fmt::format("{:.3f} ms for {} forces: {:.3f} ms a step", report.loop_ms,
                             report.forces, report.loop_ms / static_cast<double>(report.forces)));
  }
  line("wall", fmt::format("{:.2f} s", report.wall_s));
  if (!report.power_accuracy.empty()) {
    const PowerAccuracy& end = report.power_accuracy.back();
    line("P(k)", fmt::format("good to 1% up to k = {:.3g}, and to 5% up to {:.3g}", end.k_1_percent,
                             end.k_5_percent));
  }
  if (!report.warnings.empty()) {
    line("warnings", fmt::format("{}: see the log or the report", report.warnings.size()));
  }
  if (!report.failed_checks.empty()) {
    line("checks",
         fmt::format("{} failed under gpusim's own settings", report.failed_checks.size()));
  }
  line("state_hash", fmt::format("{:016x}", report.state_hash));
  return text;
}

}  // namespace gpusim
