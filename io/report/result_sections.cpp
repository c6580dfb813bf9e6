#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {
namespace {

std::string power_accuracy_card(const RunRecord& run, const Notation& words) {
  if (run.timings.power_accuracy.empty()) return {};
  const auto up_to = [](double k) { return k > 0 ? number(k) : "none"; };
  std::vector<std::string> headings{"up to " + words.wave_number_axis().label};
  std::vector<std::vector<std::string>> rows{{"to 1%"}, {"to 5%"}};
  for (const PowerAccuracy& at : evenly_chosen(run.timings.power_accuracy)) {
    headings.push_back(words.moment(at.time));
    rows[0].push_back(up_to(at.k_1_percent));
    rows[1].push_back(up_to(at.k_5_percent));
  }
  return wide(card("How far P(k) is good", table(headings, rows),
                   "Against a run of the same box with far more particles, cells and steps. It is "
                   "an estimate, made to err low."));
}

std::string spectrum_cards(const RunRecord& run, const Notation& words) {
  std::vector<Series> spectra;
  std::vector<Series> ratios;
  std::vector<Series> theories;
  for (const SpectrumResult& result : evenly_chosen(run.analyses.spectra)) {
    Series measured{words.moment(result.time),
                    {},
                    static_cast<int>(spectra.size()),
                    Stroke::solid,
                    trusted_wave_number(run.timings.power_accuracy, result.time)};
    Series ratio = measured;
    Series linear{theories.empty() ? "linear theory" : "", {}, kGrey, Stroke::dashed};
    for (std::size_t i = 0; i < result.measured.size(); ++i) {
      const PowerBin& bin = result.measured[i];
      measured.points.push_back({bin.k, bin.power});
      if (i >= result.linear.size()) continue;
      linear.points.push_back({bin.k, result.linear[i]});
      ratio.points.push_back({bin.k, bin.power / result.linear[i]});
    }
    spectra.push_back(measured);
    ratios.push_back(ratio);
    theories.push_back(linear);
  }
  if (spectra.empty()) return {};
  spectra.insert(spectra.end(), theories.begin(), theories.end());
  Series unity = theories.front();
  for (Point& point : unity.points) point.y = 1;
  ratios.push_back(unity);

  std::string caption = "Shot noise is left in.";
  if (!run.timings.power_accuracy.empty()) caption += " A line is solid where it is good to 5%.";
  if (words.comoving) caption += " Linear theory is from " + run.analyses.linear_source + ".";
  const Axis k = words.wave_number_axis();
  return card("Power spectrum", plot(k, words.power_axis(), spectra), caption) +
         card("Against linear theory", plot(k, {"P(k) / linear P(k)", Scale::log}, ratios),
              "Collapse raises the small scales; a coarse mesh or long steps lower them.");
}

std::string longest_halos(const std::vector<HaloResult>& analyses, const Notation& words) {
  if (analyses.empty() || analyses.back().longest.empty()) return {};
  std::vector<std::vector<std::string>> rows;
  for (const HaloResult::Halo& halo : analyses.back().longest) {
    const auto& [x, y, z] = halo.position;
    rows.push_back({count(halo.length), number(halo.mass * words.mass_factor), number(x), number(y),
                    number(z)});
  }
  return fmt::format("<h3>The largest at {}</h3>{}", words.moment(analyses.back().time),
                     table({"members", with_unit("mass", words.mass), with_unit("x", words.length),
                            with_unit("y", words.length), with_unit("z", words.length)},
                           rows));
}

std::string halo_cards(const RunRecord& run, const Notation& words) {
  std::vector<Series> functions;
  std::vector<std::vector<std::string>> rows;
  for (const HaloResult& result : evenly_chosen(run.analyses.halos)) {
    functions.push_back(mass_function(run.universe, result.time, result.bins));
    functions.back().colour = static_cast<int>(rows.size());
    const double share =
        static_cast<double>(result.members) / static_cast<double>(run.timings.particles);
    rows.push_back(
        {words.moment(result.time), count(result.count), fmt::format("{:.1f}%", 100 * share)});
  }
  const OutputConfig& output = run.config.output;
  return card("Halo mass function", plot(words.mass_axis("M"), words.abundance_axis(), functions),
              "Of the groups' masses, with Poisson errors.") +
         card("Halos",
              table({"time", "halos", "particles in them"}, rows) +
                  longest_halos(run.analyses.halos, words),
              fmt::format("Friends of friends within {:g} mean spacings, with at least {} members.",
                          output.linking_length, output.min_members));
}

std::string energy_cards(const RunRecord& run, const Notation& words) {
  if (run.diagnostics.size() < 2) return {};
  Series kinetic{"kinetic, T", {}, 1, Stroke::dotted_line};
  Series potential{"potential, U", {}, 0, Stroke::dotted_line};
  Series drift{"", {}, 0, Stroke::dotted_line};
  double scale = 0;
  for (const DiagnosticsRow& row : run.diagnostics)
    scale = std::max(scale, std::abs(row.potential) * (words.comoving ? row.time : 1));
  for (const DiagnosticsRow& row : run.diagnostics) {
    const double time = row.time * words.time_factor;
    kinetic.points.push_back({time, row.kinetic * words.energy_factor});
    potential.points.push_back({time, row.potential * words.energy_factor});
    drift.points.push_back({time, (row.balance - run.diagnostics.front().balance) / scale});
  }
  const Axis time = words.time_axis();
  return card("Energy", plot(time, {with_unit("energy", words.energy)}, {kinetic, potential}),
              words.comoving ? "Peculiar, of all particles." : "Of all particles.") +
         card("Energy error",
              plot(time, {words.comoving ? "ΔE / max a|U|" : "ΔE / max |U|"}, {drift}),
              words.comoving ? "E is the Layzer-Irvine balance, a (T + U) + ∫ T da."
              : run.config.external.empty()
                  ? "E is T + U."
                  : "E is T + U less the work of a host that changes, or a bar's Jacobi integral.");
}

std::string force_error_card(const RunRecord& run, const Notation& words) {
  std::vector<DiagnosticsRow> measured = run.diagnostics;
  std::erase_if(measured, [](const DiagnosticsRow& row) { return !row.force_error; });
  if (measured.empty()) return {};
  std::ranges::sort(measured, {}, &DiagnosticsRow::time);
  std::vector<Fact> errors;
  for (const DiagnosticsRow& row : evenly_chosen(measured))
    errors.push_back({words.moment(row.time), number(100 * *row.force_error, 2) + "%"});
  errors.push_back({"tolerance", number(100 * run.config.gravity.tolerance) + "%"});
  return wide(card("Force error", facts(errors),
                   "Rms error over rms force, for a sample, against exact sums."));
}

}  // namespace

double trusted_wave_number(const std::vector<PowerAccuracy>& accuracy, double time) {
  if (accuracy.empty()) return INFINITY;
  const auto distance = [&](const PowerAccuracy& at) { return std::abs(at.time - time); };
  return std::ranges::min(accuracy, {}, distance).k_5_percent;
}

Series mass_function(const Universe& universe, double time,
                     const std::vector<HaloResult::Bin>& bins) {
  const Notation words(universe);
  const double cell = std::pow(universe.box_size, 3) / HaloResult::kBinsPerDecade;
  Series series{words.moment(time), {}, 0, Stroke::dotted_line};
  for (const HaloResult::Bin& bin : bins) {
    const auto halos = static_cast<double>(bin.halos);
    series.points.push_back({bin.mass * words.mass_factor, halos / cell, std::sqrt(halos) / cell});
  }
  return series;
}

std::string structure_section(const RunRecord& run) {
  const Notation words(run.universe);
  return section("Structure", spectrum_cards(run, words) + power_accuracy_card(run, words) +
                                  halo_cards(run, words));
}

std::string accuracy_section(const RunRecord& run) {
  const Notation words(run.universe);
  return section("Accuracy", energy_cards(run, words) + force_error_card(run, words));
}

}  // namespace gpusim::html
