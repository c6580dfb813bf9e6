#include "io/report/verify_page.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/figure.hpp"
#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim {
namespace {

struct ErrorPlot {
  std::string title;
  html::Axis x, y;
  std::string caption;
  double guide = 0;  ///< Dashed lines lie at plus and minus this.
  std::vector<html::Series> lines{};

  void add(const std::string& label, html::Point point) {
    if (!std::isfinite(point.y)) return;
    auto line = std::ranges::find(lines, label, &html::Series::label);
    if (line == lines.end())
      line = lines.insert(line,
                          {label, {}, static_cast<int>(lines.size()), html::Stroke::dotted_line});
    line->points.push_back(point);
  }

  [[nodiscard]] std::vector<html::Series> with_guides() const {
    double low = INFINITY;
    double high = -low;
    for (const html::Series& line : lines) {
      low = std::min(low, line.points.front().x);
      high = std::max(high, line.points.back().x);
    }
    std::vector<html::Series> all = lines;
    if (guide == 0) return all;
    all.push_back({fmt::format("±{:g}%", guide),
                   {{low, guide}, {high, guide}},
                   html::kGrey,
                   html::Stroke::dashed});
    all.push_back({"", {{low, -guide}, {high, -guide}}, html::kGrey, html::Stroke::dashed});
    all.push_back({"", {{low, 0}, {high, 0}}, html::kGrey});
    return all;
  }
};

ErrorPlot power_plot(const Verification& found, const html::Notation& words) {
  ErrorPlot plot{"Power spectrum",
                 words.wave_number_axis(),
                 {"P(run) / P(twin) − 1 [%]"},
                 "On the same bins. A curve ends once its error is beyond 10%.",
                 1};
  for (const ErrorsAtTime& at : html::evenly_chosen(found.outputs)) {
    if (!at.power) continue;
    for (const PowerErrors::Bin& bin : at.power->bins) {
      plot.add(words.moment(at.time), {bin.k, 100 * bin.error});
      if (std::abs(bin.error) > 0.1 && bin.k > 2 * at.power->bins.front().k) break;
    }
  }
  return plot;
}

ErrorPlot halo_plot(const Verification& found, const html::Notation& words) {
  ErrorPlot plot{"Halos above a mass",
                 words.mass_axis(found.halo_mass + " mass"),
                 {"N(run) / N(twin) − 1 [%]"},
                 "Where the twin has at least ten. The bars are the noise of halos that scatter "
                 "across the limit.",
                 3};
  for (const ErrorsAtTime& at : html::evenly_chosen(found.outputs)) {
    for (const HaloCounts& counts : at.halos) {
      if (counts.twin < 10) continue;
      const double unit = 100 / static_cast<double>(counts.twin);
      plot.add(words.moment(at.time),
               {counts.mass * words.mass_factor,
                unit * static_cast<double>(counts.run - counts.twin), unit * counts.noise});
    }
  }
  return plot;
}

/// Those that have a point. The runs start alike, so the curves against time begin at no error.
std::vector<ErrorPlot> plots_of(const Verification& found) {
  const html::Notation words(found.universe);
  ErrorPlot radii{"Lagrangian radii",
                  words.time_axis(),
                  {"r(run) / r(twin) − 1 [%]"},
                  "About the median position. The bars are the sampling noise.",
                  1};
  ErrorPlot distances{
      "Positions",
      words.time_axis(),
      {html::with_unit("distance from the twin", words.length), html::Scale::from_zero},
      "Chaotic orbits part however short the steps are."};
  ErrorPlot energy{"Energy",
                   words.time_axis(),
                   {"drift of the total energy [%]"},
                   "Over the larger of the kinetic and the potential energy."};
  std::vector<ErrorsAtTime> outputs = found.outputs;
  if (outputs.front().time != found.start) {
    ErrorsAtTime start = outputs.front();
    start.time = found.start;
    for (RadiusError& radius : start.radii) radius = {radius.share};
    if (start.distances) start.distances.emplace();
    if (start.energy) start.energy.emplace();
    outputs.push_back(start);
  }
  std::ranges::sort(outputs, {}, &ErrorsAtTime::time);
  for (const ErrorsAtTime& at : outputs) {
    const double time = at.time * words.time_factor;
    for (const RadiusError& radius : at.radii) {
      radii.add(fmt::format("{:g}% of mass", 100 * radius.share),
                {time, 100 * radius.error, 100 * radius.noise});
    }
    if (at.distances) {
      distances.add("median", {time, at.distances->median});
      distances.add("largest", {time, at.distances->largest});
    }
    if (at.energy) {
      energy.add("run", {time, 100 * at.energy->run_drift});
      energy.add("twin", {time, 100 * at.energy->twin_drift});
    }
  }
  std::vector plots{power_plot(found, words), halo_plot(found, words), radii, distances, energy};
  std::erase_if(plots, [](const ErrorPlot& plot) { return plot.lines.empty(); });
  return plots;
}

std::string findings(const Verification& found) {
  std::string list;
  const auto add = [&](std::string_view style, std::string_view word, const std::string& text) {
    list += fmt::format(R"(<li><b class="{}">{}</b><span>{}</span></li>)", style, word,
                        html::escaped(text));
  };
  add("note", "run", found.run.settings);
  add("note", "twin", found.twin.settings);
  for (const Verification::Aim& aim : found.aims)
    add(aim.is_met ? "passed" : "warning", aim.is_met ? "met" : "missed", aim.text);
  for (const std::string& note : found.notes) add("note", "note", note);
  return html::card("", "<ul class=\"checks\">" + list + "</ul>");
}

}  // namespace

std::string verify_page(const Verification& found) {
  std::string plots;
  for (const ErrorPlot& plot : plots_of(found))
    plots += html::card(plot.title, html::plot(plot.x, plot.y, plot.with_guides()), plot.caption);
  std::string tables;
  for (const TextTable& table : tables_of(found))
    tables += html::card(
        table.title, html::table(table.rows.front(), {table.rows.begin() + 1, table.rows.end()}));
  return html::page("The errors of a run",
                    "Measured against a tighter twin with the same phases. The twin's own errors, "
                    "which are several times smaller, come on top.",
                    html::section("The two runs", findings(found), false) +
                        html::section("Errors", plots) + html::section("Figures", tables, false));
}

std::string verify_figure(const Verification& found) {
  const std::vector<ErrorPlot> plots = plots_of(found);
  return plots.empty() ? "" : html::figure(plots[0].x, plots[0].y, plots[0].with_guides());
}

}  // namespace gpusim
