#include "io/report/ensemble_page.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/run_sections.hpp"

namespace gpusim {
namespace {

constexpr std::size_t kMostGroups = 200;
constexpr std::size_t kMostSections = 6;
constexpr std::size_t kMostInLegend = 6;  ///< As many as there are colours.

/// The spectra at one time, by their groups' numbers.
using Spectra = std::map<std::size_t, const MeanSpectrum*>;

std::string label(const Ensembles& ensembles, std::size_t index) {
  std::string text = fmt::format("group {}", index);
  for (std::size_t key = 0; key < ensembles.keys.size(); ++key) {
    text += fmt::format("{} {} = {}", key == 0 ? ':' : ',', ensembles.keys[key],
                        ensembles.groups[index].values[key]);
  }
  return text;
}

std::string time_section(const Ensembles& ensembles, const Spectra& spectra) {
  const auto& [first_group, first_spectrum] = *spectra.begin();
  const html::Notation words(ensembles.groups[first_group].universe);
  const bool is_crowded = spectra.size() > kMostInLegend;
  std::vector<html::Series> powers;
  std::vector<html::Series> errors;
  for (const auto& [index, spectrum] : spectra) {
    const int colour = static_cast<int>(errors.size());
    html::Series mean{is_crowded ? "" : label(ensembles, index),
                      {},
                      colour,
                      html::Stroke::solid,
                      spectrum->trusted_to};
    html::Series error = mean;
    for (const MeanBin& bin : spectrum->bins) {
      mean.points.push_back({bin.k, bin.power, is_crowded ? 0 : bin.error.value_or(0)});
      if (bin.error) error.points.push_back({bin.k, 100 * *bin.error / bin.power});
    }
    powers.push_back(mean);
    errors.push_back(error);
  }
  const html::Axis k = words.wave_number_axis();
  return html::section(
      "At " + words.moment(first_spectrum->time),
      html::card("Mean power spectrum", html::plot(k, words.power_axis(), powers),
                 is_crowded ? "A line for each group."
                            : "With several seeds, the bars are one standard error.") +
          html::card("Standard error of the mean",
                     html::plot(k, {"error / P(k) [%]", html::Scale::log}, errors)));
}

}  // namespace

std::string ensemble_page(const Ensembles& ensembles) {
  const std::size_t shown = std::min(ensembles.groups.size(), kMostGroups);
  // Groups in different units share no plot.
  std::map<std::tuple<double, std::string, std::string>, Spectra> by_time;
  std::vector<std::vector<std::string>> rows;
  for (std::size_t index = 0; index < shown; ++index) {
    const Ensemble& group = ensembles.groups[index];
    const html::Notation words(group.universe);
    for (const MeanSpectrum& spectrum : group.spectra)
      by_time[{spectrum.time, words.length, words.moment(spectrum.time)}][index] = &spectrum;
    rows.push_back({html::escaped(label(ensembles, index)), html::count(group.members),
                    html::count(group.samples)});
  }
  std::vector<Spectra> times;
  for (const auto& [time, spectra] : by_time) times.push_back(spectra);
  std::string body;
  for (const Spectra& spectra : html::evenly_chosen(times, kMostSections))
    body += time_section(ensembles, spectra);
  body += html::section("Groups",
                        html::card("", html::table({"group", "members", "samples"}, rows)), false);

  std::string subtitle =
      "A group is the finished members that differ only in seed or pairing; a pair is one sample.";
  if (shown < ensembles.groups.size() || times.size() > kMostSections) {
    subtitle += fmt::format(" The page has at most {} groups and {} times; the CSV file has all.",
                            kMostGroups, kMostSections);
  }
  return html::page("Mean power spectra", subtitle, body);
}

}  // namespace gpusim
