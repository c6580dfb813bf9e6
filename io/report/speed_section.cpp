#include <algorithm>

#include <fmt/format.h>

#include "io/output/stage_totals.hpp"
#include "io/report/html.hpp"
#include "io/report/plot.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {
namespace {

/// What moving the bytes alone would take, at the device's copy speed.
double least_ms(const TimingReport& timings, double bytes) {
  return 1e-6 * bytes / timings.copy_gb_per_s;
}

std::string stage_table(const TimingReport& timings, std::vector<StageSummary> stages,
                        bool in_loop) {
  std::erase_if(stages, [&](const StageSummary& stage) { return stage.in_loop != in_loop; });
  double longest = 0;
  for (const StageSummary& stage : stages) longest = std::max(longest, stage.total_ms);
  std::vector<std::vector<std::string>> rows;
  for (const StageSummary& stage : stages) {
    const double share = timings.copy_gb_per_s > 0 ? stage.gb_per_s / timings.copy_gb_per_s : 0;
    const double length = stage.total_ms / longest;
    rows.push_back(
        {fmt::format("{} <small>{}</small>", escaped(stage.stage), escaped(stage.variant)),
         duration(stage.total_ms), bar(length, in_loop ? length * share : 0),
         !in_loop    ? count(stage.calls)
         : share > 0 ? fmt::format("{:.0f}%", 100 * share)
                     : "–"});
  }
  return table({"stage", "total", "", in_loop ? "of limit" : "calls"}, rows);
}

std::string step_plot(const TimingReport& timings, const std::vector<StepCost>& steps) {
  if (steps.size() < 2) return {};
  Series taken{"measured", {}, 0, Stroke::dotted_line};
  Series limit{"the device's limit", {}, 1, Stroke::dashed};
  for (const StepCost& cost : steps) {
    taken.points.push_back({static_cast<double>(cost.step), cost.ms});
    if (cost.bytes == 0 || timings.copy_gb_per_s == 0) continue;
    limit.points.push_back({static_cast<double>(cost.step), least_ms(timings, cost.bytes)});
  }
  return plot({"step"}, {"ms", Scale::from_zero}, {taken, limit});
}

std::string level_card(const TimingReport& timings) {
  if (timings.step_levels.empty()) return {};
  double steps = 0;
  for (const StepLevel& level : timings.step_levels) steps += static_cast<double>(level.steps);
  const auto share = [](std::int64_t part, double whole) {
    return static_cast<double>(part) / whole;
  };
  std::vector<std::vector<std::string>> rows;
  for (std::size_t n = 0; n < timings.step_levels.size(); ++n) {
    const StepLevel& level = timings.step_levels[n];
    if (level.steps == 0) continue;
    rows.push_back({n == 0 ? "1" : "1/" + count(std::int64_t{1} << n), count(level.particles),
                    bar(share(level.particles, static_cast<double>(timings.particles)), 0),
                    fmt::format("{:.1f}%", 100 * share(level.steps, steps))});
  }
  const double shared =
      static_cast<double>(timings.forces) * static_cast<double>(timings.particles);
  return card("Step levels", table({"of a long step", "particles", "", "of all steps"}, rows),
              fmt::format("The particles are those of the last long step. The run found {:.2g} "
                          "times fewer forces than if all had taken every step.",
                          shared / static_cast<double>(timings.particle_forces)));
}

}  // namespace

std::string speed_section(const TimingReport& timings) {
  const StageTotals totals = totals_of(timings);
  const std::vector<StageSummary> stages = totals.summaries();
  const std::string limit = fmt::format(
      "The limit, in the deeper colour, is what the stage's bytes would take at the {} GB/s at "
      "which this device copies. Arithmetic keeps a stage under it; data in the cache can pass it.",
      number(timings.copy_gb_per_s));
  return section("Speed", card("Time by stage", stage_table(timings, stages, true), limit) +
                              card("Time by step", step_plot(timings, totals.steps())) +
                              level_card(timings) +
                              card("Start-up and output", stage_table(timings, stages, false)));
}

}  // namespace gpusim::html
