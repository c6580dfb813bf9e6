#include "io/report/bench_page.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "io/report/html.hpp"

namespace gpusim {
namespace {

std::string group_card(std::span<const BenchRow> group, const BenchReport& report) {
  double longest = 0;
  bool has_steps = false;
  for (const BenchRow& row : group) {
    longest = std::max(longest, row.timing.median_ms);
    has_steps = has_steps || row.step_ms > 0;
  }
  std::vector<std::vector<std::string>> rows;
  std::string skipped;
  for (const BenchRow& row : group) {
    if (!row.skipped.empty()) {
      skipped += fmt::format("Skipped {}: {}. ", row.name, row.skipped);
      continue;
    }
    const double ms = row.timing.median_ms;
    const double share = row.timing.share_of(report.peak_rates());
    const std::string name = html::escaped(row.name);
    const char* mark = row.tie ? "tie" : "✓";
    rows.push_back(
        {row.winner || row.tie ? fmt::format(R"(<span class="best">{}&nbsp;{}</span>)", name, mark)
                               : name,
         fmt::format("{} <small>±{:.1f}%</small>", html::duration(ms), 100 * row.timing.noise()),
         html::bar(ms / longest, share * ms / longest),
         html::share_of_peak_rate(share, row.timing.bound(report.peak_rates()))});
    if (has_steps) rows.back().push_back(html::duration(row.step_ms));
  }
  std::vector<std::string> headings{"", "median time", "", "of peak"};
  if (has_steps) headings.emplace_back("step time");
  if (rows.empty()) return {};
  return html::card(group.front().group, html::table(headings, rows) + "\n", skipped);
}

/// A card for each run of rows that share a group.
std::string cards(const std::vector<BenchRow>& rows, const BenchReport& report) {
  std::string html;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::find_if(first, rows.end(),
                                  [&](const BenchRow& row) { return row.group != first->group; });
    html += group_card({first, end}, report);
    first = end;
  }
  return html;
}

std::string precisions_card(const BenchReport& report) {
  if (report.precisions.empty()) return {};
  std::vector<std::vector<std::string>> rows;
  std::string caption = fmt::format("Errors are rms, against extended positions, after {} steps. ",
                                    report.error_steps);
  for (const auto& [row, bytes, errors] : report.precisions) {
    if (!row.skipped.empty()) {
      caption += fmt::format("Skipped {}: {}. ", row.name, row.skipped);
      continue;
    }
    rows.push_back(
        {html::escaped(row.name), html::duration(row.step_ms), fmt::format("{:.1f}", bytes)});
    for (const auto member : {&PrecisionRow::Errors::position, &PrecisionRow::Errors::velocity,
                              &PrecisionRow::Errors::force})
      rows.back().push_back(errors ? fmt::format("{:.1e}", *errors.*member) : "");
  }
  return html::card(
      "particles.precision",
      html::table({"", "step time", "bytes", "position", "velocity", "force"}, rows) + "\n",
      caption);
}

std::string pipeline_text(const std::map<std::string, std::string>& variants) {
  std::string text = "[pipeline]\n";
  for (const auto& [stage, name] : variants) text += fmt::format("{} = \"{}\"\n", stage, name);
  return html::preformatted(text);
}

}  // namespace

std::string bench_page(const BenchReport& report) {
  const double copy = report.copy_gb_per_s;
  std::vector<html::Fact> facts{
      {"Particles", html::count(report.particles)},
      {"Fastest step", html::duration(report.fastest_step_ms)},
      {"Copy speed", html::number(copy) + " GB/s"},
      {"Multiply-adds", html::number(report.multiply_adds_per_s / 1e9) + "×10⁹/s"}};
  if (report.mesh > 0) facts.push_back({"Mesh", fmt::format("{}³", report.mesh)});
  const std::string pipelines =
      html::card("The fastest measured", pipeline_text(report.fastest),
                 fmt::format("Every pipeline gave the same hash, {:016x}.", report.state_hash)) +
      html::card("The baseline", pipeline_text(report.baseline),
                 "Each row below changes only what it names.");
  return html::page(
      "Benchmark on " + report.device_name,
      fmt::format(
          "Of {}. Medians after a warm-up, {}, with two standard errors. Rows within those, or "
          "within {:.1f}%, of the fastest are a tie. The deeper part of a bar is what the work "
          "would "
          "take at the peak rate that bounds it.",
          report.state(),
          report.cache_flushed ? "with the cache flushed" : "on data larger than the cache",
          100 * report.tie_margin),
      html::facts(facts) + html::section("Pipelines", pipelines) +
          html::section("Every stage", cards(report.method_stages, report)) +
          html::section("Stage and variant", cards(report.stages, report)) +
          html::section("Whole step, by layout and order", cards(report.steps, report)) +
          html::section("In isolation", cards(report.probes, report)) +
          html::section("Precision", precisions_card(report)));
}

}  // namespace gpusim
