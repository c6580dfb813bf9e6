#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/output/diagnostics_file.hpp"
#include "io/output/picture_file.hpp"
#include "io/output/power_file.hpp"

namespace gpusim {

/// An error is a failure under settings that gpusim chose: see failed_check(). Checkpoints store
/// the numbers.
enum class Verdict { passed, warning, note, error };

/// What a run found when it checked itself, as a sentence.
struct Check {
  Verdict verdict = Verdict::note;
  std::string text;
};

struct SpectrumResult {
  double time = 0;
  PowerSpectrum measured;
  std::vector<double> linear;  ///< For the first bins; none in a static run.
};

struct HaloResult {
  static constexpr int kBinsPerDecade = 5;
  struct Bin {
    double mass = 0;  ///< The geometric middle.
    std::int64_t halos = 0;
  };
  struct Halo {
    std::int64_t length = 0;
    double mass = 0;
    std::array<double, 3> position{};
  };

  double time = 0;
  std::int64_t count = 0;
  std::int64_t members = 0;
  std::vector<Halo> longest;  ///< A few.
  std::vector<Bin> bins;
  std::vector<Bin> sphere_bins{};  ///< Of the masses at 200 times the mean density.
  std::vector<Bin> satellite_bins{};
  std::int64_t subhalos = 0;
};

struct PictureResult {
  std::filesystem::path file;
  PictureInfo info;
};

/// What the analysis of a run keeps for its report. Each list is in order of time.
struct AnalysisResults {
  std::vector<Check> checks;
  std::vector<SpectrumResult> spectra;
  std::string linear_source;  ///< Where SpectrumResult::linear comes from, to end a sentence.
  std::vector<HaloResult> halos;
  std::vector<PictureResult> pictures;
  std::vector<std::string> sections{};  ///< Of other observers, from html::section().
  std::vector<Remnant> remnants{};
};

}  // namespace gpusim
