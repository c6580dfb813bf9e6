#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/output/timing_report.hpp"
#include "io/universe.hpp"

// What `gpusim verify` finds. Every error is the run's value over the twin's, minus 1.

namespace gpusim {

struct PowerErrors {
  struct Bin {
    double k = 0;
    double error = 0;
  };

  std::vector<Bin> bins;  ///< Up to the Nyquist frequency of the run's particles.
  std::optional<PowerAccuracy> stated{};

  /// The error of the largest size among the bins up to `k`.
  [[nodiscard]] double largest_to(double k) const;
  /// The last bin's k up to which no error exceeds `limit`, or 0.
  [[nodiscard]] double good_to(double limit) const;
};

/// Of the halos above the mass of so many of the run's particles.
struct HaloCounts {
  std::int64_t members = 0;
  double mass = 0;
  std::int64_t run = 0;
  std::int64_t twin = 0;
  double noise = 0;  ///< The standard deviation of the difference.
};

/// Of the radius that holds a share of the mass.
struct RadiusError {
  double share = 0;
  double error = 0;
  double noise = 0;  ///< Between two samples of the same system, as chaos makes of the two runs.
};

/// Each over the larger of the twin's kinetic and potential energy.
struct EnergyErrors {
  double kinetic = 0;  ///< The run's less the twin's.
  double run_drift = 0;
  double twin_drift = 0;
};

/// Between the same particle in the two runs, in the run's units.
struct Distances {
  double median = 0;
  double largest = 0;
};

struct ErrorsAtTime {
  double time = 0;
  std::optional<PowerErrors> power{};
  std::vector<HaloCounts> halos{};
  std::vector<RadiusError> radii{};
  std::optional<EnergyErrors> energy{};
  std::optional<Distances> distances{};
};

struct Verification {
  struct Run {
    std::string folder;
    std::string settings;
    std::string state_hash;
  };

  /// One of the aims of [accuracy].
  struct Aim {
    bool is_met = false;
    std::string text;
  };

  Universe universe;
  double start = 0;
  Run run, twin;
  bool has_same_particles = false;
  std::vector<std::string> notes{};  ///< What is not measured.
  std::string halo_mass{};           ///< "M200c" or "FoF".
  std::vector<ErrorsAtTime> outputs{};
  std::vector<Aim> aims{};

  [[nodiscard]] bool meets_aims() const;
};

/// Rows of text, of which the first has the headings.
struct TextTable {
  std::string title;
  std::vector<std::vector<std::string>> rows;
};

/// One for each thing that was compared.
std::vector<TextTable> tables_of(const Verification& found);

/// For standard output.
std::string verification_text(const Verification& found);
std::string verification_json(const Verification& found);

}  // namespace gpusim
