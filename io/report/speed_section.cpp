#include <algorithm>

#include <fmt/format.h>

#include "io/output/stage_totals.hpp"
#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"
#include "io/report/speed_advice.hpp"

namespace gpusim::html {
namespace {

std::string per_cent(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string advice_card(const RunRecord& run, const std::vector<StageSummary>& stages) {
  std::string list;
  for (const Advice& advice : speed_advice(run.config, run.timings, stages)) {
    list +=
        fmt::format("<li><b>{}</b><span><strong>{}.</strong> {}</span></li>",
                    per_cent(advice.share, 1), escaped(advice.observation), escaped(advice.remedy));
  }
  if (list.empty()) return {};
  return card("Where the time went, and what to change", "<ul class=\"checks\">" + list + "</ul>",
              fmt::format("Shares of the whole run's {}, of which the step loop took {}.",
                          duration(1e3 * run.timings.wall_s), duration(run.timings.loop_ms)));
}

/// The longest first.
std::string stage_table(const TimingReport& timings, std::vector<StageSummary> stages,
                        bool in_loop) {
  std::erase_if(stages, [&](const StageSummary& stage) { return stage.in_loop != in_loop; });
  std::ranges::stable_sort(stages, std::greater{}, &StageSummary::total_ms);
  const double whole_ms = in_loop ? timings.loop_ms : 1e3 * timings.wall_s;
  std::vector<std::vector<std::string>> rows;
  for (const StageSummary& stage : stages) {
    const double share = share_of(stage, timings.peak_rates());
    const double length = stage.total_ms / stages.front().total_ms;
    rows.push_back(
        {fmt::format("{} <small>{}</small>", escaped(stage.stage), escaped(stage.variant)),
         duration(stage.total_ms), per_cent(stage.total_ms, whole_ms),
         bar(length, in_loop ? length * share : 0),
         in_loop ? share_of_peak_rate(share, bound_of(stage, timings.peak_rates()))
                 : count(stage.calls)});
  }
  return table({"stage", "total", "share", "", in_loop ? "of peak" : "calls"}, rows);
}

std::string peak_rates_caption(const TimingReport& timings) {
  const std::string arithmetic =
      timings.multiply_adds_per_s == 0
          ? ""
          : fmt::format(", or its arithmetic at {} billion multiply-adds a second (FMA)",
                        number(timings.multiply_adds_per_s / 1e9));
  return fmt::format(
      "The deeper colour is the lower bound: what the stage's bytes would take at the {} GB/s at "
      "which "
      "this device copies (mem){}. Data in the cache can pass it.",
      number(timings.copy_gb_per_s), arithmetic);
}

/// Individual steps differ a thousandfold from one to the next, and only their sum can be read.
std::string step_plot(const TimingReport& timings, const std::vector<StepCost>& steps) {
  if (steps.size() < 2 || !timings.step_levels.empty()) return {};
  Series taken{"measured", {}, 0, Stroke::dotted_line};
  Series limit{"at the peak rates", {}, 1, Stroke::dashed};
  for (const StepCost& cost : steps) {
    taken.points.push_back({static_cast<double>(cost.step), cost.ms});
    const double least_ms = timings.peak_rates().memory_ms(cost.bytes) +
                            timings.peak_rates().arithmetic_ms(cost.multiply_adds);
    if (least_ms > 0) limit.points.push_back({static_cast<double>(cost.step), least_ms});
  }
  return plot({"step number"}, {"time of the step [ms]", Scale::from_zero}, {taken, limit});
}

std::string running_total_plot(const TimingReport& timings, const std::vector<StageSummary>& stages,
                               const std::vector<StepCost>& steps) {
  if (steps.size() < 2) return {};
  std::vector<std::size_t> longest;
  for (std::size_t i = 0; i < stages.size(); ++i) {
    if (stages[i].in_loop && stages[i].total_ms >= 0.02 * timings.loop_ms) longest.push_back(i);
  }
  std::ranges::sort(longest, std::greater{}, [&](std::size_t i) { return stages[i].total_ms; });
  longest.resize(std::min<std::size_t>(longest.size(), 6));
  const bool in_seconds = timings.loop_ms > 2000;
  std::vector<Series> lines;
  for (const std::size_t i : longest) {
    lines.push_back({stages[i].stage, {}, static_cast<int>(lines.size())});
    for (const StepCost& cost : steps) {
      const double ms = i < cost.stage_ms_so_far.size() ? cost.stage_ms_so_far[i] : 0;
      lines.back().points.push_back({static_cast<double>(cost.step), ms / (in_seconds ? 1e3 : 1)});
    }
  }
  return plot({"step number"},
              {with_unit("time so far", in_seconds ? "s" : "ms"), Scale::from_zero}, lines);
}

std::string rank_card(const TimingReport& timings) {
  if (timings.ranks == 1) return {};
  std::vector<StageSpread> spreads = timings.spreads;
  std::ranges::stable_sort(spreads, std::greater{}, &StageSpread::greatest_ms);
  std::vector<std::vector<std::string>> rows;
  for (const StageSpread& spread : spreads) {
    if (!spread.in_loop || spread.greatest_ms < 0.01 * timings.loop_ms) continue;
    rows.push_back({spread.stage == kOwnWork ? "<strong>all but the exchanges</strong>"
                                             : escaped(spread.stage),
                    duration(spread.least_ms), duration(spread.mean_ms),
                    duration(spread.greatest_ms)});
  }
  return card("Over the ranks", table({"stage", "least", "mean", "greatest"}, rows),
              fmt::format("The busiest rank has {:.3g} times the mean work. The others wait for it "
                          "in their exchanges.",
                          timings.busiest_over_mean()));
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
                    bar(share(level.particles, static_cast<double>(timings.particles))),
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

std::string speed_section(const RunRecord& run) {
  const TimingReport& timings = run.timings;
  const StageTotals& totals = *timings.totals;
  const std::vector<StageSummary> stages = totals.summaries();
  return section(
      "Speed",
      wide(advice_card(run, stages)) +
          card("Time by stage", stage_table(timings, stages, true), peak_rates_caption(timings)) +
          card("Cost through the run", running_total_plot(timings, stages, totals.steps()),
               "A line steepens where its stage grows dearer.") +
          card("Time by step", step_plot(timings, totals.steps())) + level_card(timings) +
          rank_card(timings) + card("Start-up and output", stage_table(timings, stages, false)));
}

}  // namespace gpusim::html
