#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "io/output/power_file.hpp"
#include "io/output/universe_record.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// The mean over independent samples in one shell of modes.
struct MeanBin {
  double k = 0;
  double power = 0;
  std::optional<double> error;  ///< The standard error of the mean; none with one sample.
  std::int64_t modes = 0;       ///< In one member.
  bool is_trusted = true;       ///< In every member.
};

struct MeanSpectrum {
  double time = 0;
  std::vector<MeanBin> bins;
  /// The wave number up to which the members are good to 5 %, if they say.
  double trusted_to = std::numeric_limits<double>::infinity();
};

/// The members of a sweep that differ only in seed or pairing.
struct Ensemble {
  std::vector<std::string> values;  ///< One for each of the other swept keys.
  std::int64_t members = 0;
  std::int64_t samples = 0;           ///< Seeds: the two members of a pair are one sample.
  std::vector<MeanSpectrum> spectra;  ///< One for each output time.
  Universe universe{};                ///< Only its units, and whether it has a cosmology.
  RecordColumns record{};             ///< Of its first member.
};

struct Ensembles {
  std::vector<std::string> keys;
  std::vector<Ensemble> groups;
};

/// Of a file that write_power() wrote. Throws if it is absent or damaged.
PowerSpectrum read_power(const std::filesystem::path& file);

/// The columns after `time` in such a file; none in one of an earlier release.
RecordColumns read_record_columns(const std::filesystem::path& file);

/// Each sample is the mean of its members. Throws unless all have the same bins.
std::vector<MeanBin> mean_power(const std::vector<std::vector<PowerSpectrum>>& samples);

/// A row for each group, output time and bin. It ends in the record, if all groups have one.
std::string ensemble_csv(const Ensembles& ensembles);

}  // namespace gpusim
