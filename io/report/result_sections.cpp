#include <algorithm>
#include <cmath>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim::html {
namespace {

/// At most `most` items, evenly spread, from the last back to the first.
template <class T>
std::vector<const T*> latest_first(const std::vector<T>& items, std::size_t most) {
  const std::size_t count = std::min(most, items.size());
  std::vector<const T*> chosen;
  for (std::size_t i = 0; i < count; ++i) {
    chosen.push_back(
        &items[items.size() - 1 - (i == 0 ? 0 : i * (items.size() - 1) / (count - 1))]);
  }
  return chosen;
}

std::string picture_card(const PictureResult& picture, const Wording& words) {
  std::ostringstream png;
  png << std::ifstream(picture.file, std::ios::binary).rdbuf();
  if (png.view().empty()) return {};  // Somebody has moved it.
  const PictureInfo& info = picture.info;
  const std::string image = fmt::format(
      R"(<img alt="Projected density at {0}" width="{1}" height="{1}" src="data:image/png;base64,{2}">)",
      words.moment(info.time), info.size, base64(png.view()));
  return card(
      words.moment(info.time),
      image + colour_scale(info.darkest * words.mass_factor, info.brightest * words.mass_factor),
      fmt::format("{} per {}², on a log scale. It looks along z, and is {} wide.", words.mass,
                  words.base(),
                  number(info.width) + (words.length == "length" ? "" : " " + words.length)));
}

/// Upright lines through `plotted`, where the last spectrum ceases to be good to 1 % and to 5 %.
void mark_accuracy(const RunRecord& run, const Wording& words, std::vector<Series>& plotted) {
  if (run.timings.power_accuracy.empty()) return;
  double low = INFINITY;
  double high = 0;
  for (const Series& series : plotted) {
    for (const Point& point : series.points) {
      if (point.y > 0) low = std::min(low, point.y);
      high = std::max(high, point.y);
    }
  }
  const PowerAccuracy& last = run.timings.power_accuracy.back();
  int colour = std::min(6, static_cast<int>(run.analyses.spectra.size()));
  for (const auto& [percent, k] : {std::pair{1, last.k_1_percent}, {5, last.k_5_percent}}) {
    if (k == 0 || high == 0) continue;
    plotted.push_back({fmt::format("good to {}% at {}", percent, words.moment(last.time)),
                       {{k, low}, {k, high}},
                       colour++,
                       Stroke::dashed});
  }
}

std::string power_accuracy_card(const RunRecord& run) {
  const Wording words(run.universe);
  const auto up_to = [](double k) { return k > 0 ? number(k) : "none"; };
  std::vector<std::vector<std::string>> rows;
  for (const PowerAccuracy* at : latest_first(run.timings.power_accuracy, 6))
    rows.push_back({words.moment(at->time), up_to(at->k_1_percent), up_to(at->k_5_percent)});
  return card("How far P(k) is good", table({"", "to 1%", "to 5%"}, rows),
              fmt::format("Up to these k, in 1/{}, against a run of the same box with far more "
                          "particles, cells and steps. It is an estimate, made to err low.",
                          words.base()));
}

std::string spectrum_cards(const RunRecord& run, const Wording& words) {
  const AnalysisResults& analyses = run.analyses;
  std::vector<Series> spectra;
  std::vector<Series> ratios;
  for (const SpectrumResult* result : latest_first(analyses.spectra, 6)) {
    const int colour = static_cast<int>(ratios.size());
    Series measured{words.moment(result->time), {}, colour};
    Series linear{"", {}, colour, Stroke::dashed};
    Series ratio = measured;
    for (std::size_t i = 0; i < result->measured.size(); ++i) {
      const PowerBin& bin = result->measured[i];
      measured.points.push_back({bin.k, bin.power});
      if (i >= result->linear.size()) continue;
      linear.points.push_back({bin.k, result->linear[i]});
      ratio.points.push_back({bin.k, bin.power / result->linear[i]});
    }
    spectra.insert(spectra.end(), {measured, linear});
    ratios.push_back(ratio);
  }
  mark_accuracy(run, words, spectra);
  mark_accuracy(run, words, ratios);
  const Axis k{fmt::format("k, in 1/{}", words.base()), Scale::log};
  const std::string theory =
      words.comoving ? " Dashed: linear theory, from " + analyses.linear_source + "." : "";
  return card("Power spectrum",
              plot(k, {fmt::format("P(k), in {}³", words.base()), Scale::log}, spectra),
              "Shot noise is left in." + theory) +
         card("Against linear theory", plot(k, {"P(k) over linear theory", Scale::log}, ratios),
              "Collapse raises the small scales; a coarse mesh or long steps lower them.");
}

std::string longest_halos(const std::vector<HaloResult>& analyses, const Wording& words) {
  if (analyses.empty() || analyses.back().longest.empty()) return {};
  std::vector<std::vector<std::string>> rows;
  for (const HaloResult::Halo& halo : analyses.back().longest) {
    const auto& [x, y, z] = halo.position;
    rows.push_back({count(halo.length), number(halo.mass * words.mass_factor), number(x), number(y),
                    number(z)});
  }
  return fmt::format("<h3>The largest at {}</h3>{}", words.moment(analyses.back().time),
                     table({"members", words.mass, "x", "y", "z"}, rows));
}

std::string halo_cards(const RunRecord& run, const Wording& words) {
  std::vector<Series> functions;
  std::vector<std::vector<std::string>> rows;
  for (const HaloResult* result : latest_first(run.analyses.halos, 6)) {
    functions.push_back(mass_function(run.universe, result->time, result->bins));
    functions.back().colour = static_cast<int>(rows.size());
    const double share =
        static_cast<double>(result->members) / static_cast<double>(run.timings.particles);
    rows.push_back(
        {words.moment(result->time), count(result->count), fmt::format("{:.1f}%", 100 * share)});
  }
  const OutputConfig& output = run.config.output;
  return card("Halo mass function",
              plot({"M, in " + words.mass, Scale::log},
                   {fmt::format("dn/dlog₁₀M, in 1/{}³", words.base()), Scale::log}, functions)) +
         card("Halos",
              table({"", "halos", "particles in them"}, rows) +
                  longest_halos(run.analyses.halos, words),
              fmt::format("Friends of friends within {:g} mean spacings, with at least {} members.",
                          output.linking_length, output.min_members));
}

}  // namespace

Series mass_function(const Universe& universe, double time,
                     const std::vector<HaloResult::Bin>& bins) {
  const Wording words(universe);
  const double cell = std::pow(universe.box_size, 3) / HaloResult::kBinsPerDecade;
  Series series{words.moment(time), {}, 0, Stroke::dotted_line};
  for (const HaloResult::Bin& bin : bins)
    series.points.push_back({bin.mass * words.mass_factor, static_cast<double>(bin.halos) / cell});
  return series;
}

std::string pictures_section(const RunRecord& run) {
  std::string cards;
  for (const PictureResult* picture : latest_first(run.analyses.pictures, 6)) {
    cards += picture_card(*picture, Wording(run.universe));
  }
  return section("Projected density", cards);
}

std::string structure_section(const RunRecord& run) {
  const Wording words(run.universe);
  return section("Structure", spectrum_cards(run, words) + halo_cards(run, words));
}

std::string accuracy_section(const RunRecord& run) {
  const bool comoving = run.universe.cosmology.has_value();
  Series kinetic{"kinetic", {}, 1, Stroke::dotted_line};
  Series potential{"potential", {}, 0, Stroke::dotted_line};
  Series drift{"", {}, 0, Stroke::dotted_line};
  std::vector<std::vector<std::string>> errors;
  double scale = 0;
  for (const DiagnosticsRow& row : run.diagnostics) {
    scale = std::max(scale, std::abs(row.potential) * (comoving ? row.time : 1));
  }
  for (const DiagnosticsRow& row : run.diagnostics) {
    kinetic.points.push_back({row.time, row.kinetic});
    potential.points.push_back({row.time, row.potential});
    drift.points.push_back({row.time, (row.balance - run.diagnostics.front().balance) / scale});
    if (row.force_error) {
      errors.push_back({Wording(run.universe).moment(row.time), number(*row.force_error),
                        number(run.config.gravity.tolerance)});
    }
  }
  std::string cards;
  if (run.diagnostics.size() > 1) {
    const Axis time{comoving ? "scale factor" : "time"};
    cards =
        card("Energy", plot(time, {"energy"}, {kinetic, potential})) +
        card("Energy error", plot(time, {"change of the balance"}, {drift}),
             comoving ? "The Layzer-Irvine balance, over the largest a|U|."
             : run.config.external.empty()
                 ? "Kinetic plus potential energy, over the largest |U|."
                 : "The energy, or under a turning bar the Jacobi integral, over the largest |U|.");
  }
  return section("Accuracy",
                 cards + power_accuracy_card(run) +
                     card("Force error", table({"", "measured", "tolerance"}, errors),
                          "Rms error over rms force, for a sample, against exact sums."));
}

}  // namespace gpusim::html
