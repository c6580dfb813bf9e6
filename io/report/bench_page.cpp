#include "io/report/bench_page.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "io/report/html.hpp"

namespace gpusim {
namespace {

std::string group_card(std::span<const BenchRow> group, double copy_gb_per_s) {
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
    const double least_ms = 1e-6 * static_cast<double>(row.timing.bytes) / copy_gb_per_s;
    const std::string name = html::escaped(row.name);
    rows.push_back({row.winner ? "<span class=\"best\">" + name + "&nbsp;✓</span>" : name,
                    html::duration(ms), html::bar(ms / longest, least_ms / longest),
                    least_ms > 0 && ms > 0 ? fmt::format("{:.0f}%", 100 * least_ms / ms) : "–"});
    if (has_steps) rows.back().push_back(html::duration(row.step_ms));
  }
  std::vector<std::string> headings{"", "median", "", "of limit"};
  if (has_steps) headings.emplace_back("step");
  return html::card(group.front().group, html::table(headings, rows) + "\n", skipped);
}

/// A card for each run of rows that share a group.
std::string cards(const std::vector<BenchRow>& rows, double copy_gb_per_s) {
  std::string html;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end = std::find_if(first, rows.end(),
                                  [&](const BenchRow& row) { return row.group != first->group; });
    html += group_card({first, end}, copy_gb_per_s);
    first = end;
  }
  return html;
}

std::string pipeline_text(const std::map<std::string, std::string>& variants) {
  std::string text = "[pipeline]\n";
  for (const auto& [stage, name] : variants) text += fmt::format("{} = \"{}\"\n", stage, name);
  return html::preformatted(text);
}

}  // namespace

std::string bench_page(const BenchReport& report) {
  const double copy = report.copy_gb_per_s;
  std::vector<html::Fact> facts{{"Particles", html::count(report.particles)},
                                {"Fastest step", html::duration(report.fastest_step_ms)},
                                {"Copy speed", html::number(copy) + " GB/s"}};
  if (report.mesh > 0) facts.push_back({"Mesh", fmt::format("{}³", report.mesh)});
  const std::string pipelines =
      html::card("The fastest measured", pipeline_text(report.fastest),
                 fmt::format("Every pipeline gave the same hash, {:016x}.", report.state_hash)) +
      html::card("The baseline", pipeline_text(report.baseline),
                 "Each row below changes only what it names.");
  return html::page(
      "Benchmark on " + report.device_name,
      fmt::format(
          "Medians of {} repeats after a warm-up, {}. The deeper part of a bar is the "
          "limit: what its bytes would take at the copy speed.",
          report.repeats,
          report.cache_flushed ? "with the cache flushed" : "on data larger than the cache"),
      html::facts(facts) + html::section("Pipelines", pipelines) +
          html::section("Stage and variant", cards(report.stages, copy)) +
          html::section("Whole step, by layout and order", cards(report.steps, copy)) +
          html::section("In isolation", cards(report.probes, copy)));
}

}  // namespace gpusim
