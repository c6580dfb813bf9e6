#include "io/output/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>

#include "io/output/csv_field.hpp"
#include "io/text/cells.hpp"
#include "io/text/words.hpp"

namespace gpusim {

PowerSpectrum read_power(const std::filesystem::path& file) {
  std::ifstream stream(file);
  const std::string damaged = file.string() + ": cannot read the power spectrum";
  std::string line;
  if (!std::getline(stream, line) || stream.eof() || !line.starts_with("k,power,modes"))
    throw std::runtime_error(damaged);
  const std::vector<std::string> titles = words_of(line, ',');
  const auto trusted =
      static_cast<std::size_t>(std::ranges::find(titles, "trusted") - titles.begin());
  PowerSpectrum spectrum;
  while (std::getline(stream, line)) {
    std::vector<std::string> cells = words_of(line, ',');
    cells.resize(titles.size() + 1);
    const auto k = parse_number(cells[0]);
    const auto power = parse_number(cells[1]);
    const auto modes = parse_number(cells[2]);
    if (!k || !power || !modes || stream.eof()) throw std::runtime_error(damaged);
    spectrum.push_back({*k, *power, std::llround(*modes)});
    spectrum.back().is_trusted = cells[trusted] != "0";
  }
  return spectrum;
}

RecordColumns read_record_columns(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::string heading, row;
  std::getline(std::getline(stream, heading), row);
  const std::vector<std::string> titles = words_of(heading, ','), cells = words_of(row, ',');
  RecordColumns record;
  const auto time = static_cast<std::size_t>(std::ranges::find(titles, "time") - titles.begin());
  for (std::size_t i = time + 1; i < std::min(titles.size(), cells.size()); ++i) {
    record.titles += ',' + titles[i];
    record.values += ',' + cells[i];
  }
  return record;
}

std::vector<MeanBin> mean_power(const std::vector<std::vector<PowerSpectrum>>& samples) {
  const PowerSpectrum& first = samples.at(0).at(0);
  const auto count = static_cast<double>(samples.size());
  std::vector<MeanBin> bins;
  for (std::size_t bin = 0; bin < first.size(); ++bin) {
    std::vector<double> powers;
    double mean = 0;
    bool is_trusted = true;
    for (const std::vector<PowerSpectrum>& members : samples) {
      double sum = 0;
      for (const PowerSpectrum& member : members) {
        if (member.size() != first.size()) throw std::runtime_error("the members' bins differ");
        sum += member[bin].power;
        is_trusted = is_trusted && member[bin].is_trusted;
      }
      powers.push_back(sum / static_cast<double>(members.size()));
      mean += powers.back() / count;
    }
    double squares = 0;
    for (const double power : powers) squares += (power - mean) * (power - mean);
    bins.push_back({first[bin].k, mean, {}, first[bin].modes, is_trusted});
    if (count > 1) bins.back().error = std::sqrt(squares / (count * (count - 1)));
  }
  return bins;
}

std::string ensemble_csv(const Ensembles& ensembles) {
  constexpr int ensemble_schema = 1;
  std::string text = "group,";
  for (const std::string& key : ensembles.keys) text += csv_field(key) + ',';
  const std::string titles = ensembles.groups.empty() ? "" : ensembles.groups[0].record.titles;
  const bool has_record = std::ranges::all_of(
      ensembles.groups, [&](const Ensemble& group) { return group.record.titles == titles; });
  text += fmt::format("output,time,k,power,error,modes,samples,members,schema,trusted{}\n",
                      has_record ? titles : "");
  for (std::size_t index = 0; index < ensembles.groups.size(); ++index) {
    const Ensemble& group = ensembles.groups[index];
    std::string labels = fmt::format("{},", index);
    for (const std::string& value : group.values) labels += csv_field(value) + ',';
    for (std::size_t output = 0; output < group.spectra.size(); ++output) {
      for (const MeanBin& bin : group.spectra[output].bins) {
        text += fmt::format("{}{},{:.9g},{:.9g},{:.9g},{},{},{},{},{},{:d}{}\n", labels, output,
                            group.spectra[output].time, bin.k, bin.power,
                            bin.error ? fmt::format("{:.9g}", *bin.error) : "", bin.modes,
                            group.samples, group.members, ensemble_schema, bin.is_trusted,
                            has_record ? group.record.values : "");
      }
    }
  }
  return text;
}

}  // namespace gpusim
