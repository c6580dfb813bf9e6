#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/output/peak_rates.hpp"

namespace gpusim {

struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  std::uint64_t bytes = 0;  ///< Of one repeat.
  double noise_ms = 0;      ///< Two standard errors of the median.
  int repeats = 0;
  double multiply_adds = 0;  ///< Of one repeat.
  bool is_cached = false;    ///< Then no peak rate bounds it.

  [[nodiscard]] double noise() const { return median_ms > 0 ? noise_ms / median_ms : 0; }
  [[nodiscard]] double share_of(const PeakRates& peak_rates) const {
    return is_cached ? 0 : peak_rates.share(static_cast<double>(bytes), multiply_adds, median_ms);
  }
  [[nodiscard]] const char* bound(const PeakRates& peak_rates) const {
    return is_cached ? "cache" : peak_rates.bound(static_cast<double>(bytes), multiply_adds);
  }
};

Timing summarise(std::vector<double> samples_ms, std::uint64_t bytes);

struct BenchRow {
  std::string group;  ///< A stage's key, a layout, or a probe's question.
  std::string name;
  Timing timing{};
  double step_ms = 0;  ///< The whole step with this variant; 0 where that does not apply.
  bool winner = false;
  std::string skipped{};  ///< Why it has no figures.
  double step_noise_ms = 0;
  bool tie =
      false;  ///< It is one of several that cannot be told from the fastest. One is the winner.
};

struct PrecisionRow {
  /// Root mean squares, against extended positions: over the mean spacing or the system's radius,
  /// over the rms velocity, and over the rms force.
  struct Errors {
    double position, velocity, force;
  };

  BenchRow row;
  double bytes_per_particle = 0;  ///< Of all that a step holds.
  std::optional<Errors> errors{};
};

struct BenchReport {
  std::string device;
  std::string device_name;
  std::int64_t particles = 0;
  int mesh = 0;
  int repeats = 0;
  bool cache_flushed = false;
  double copy_gb_per_s = 0;
  std::uint64_t state_hash = 0;  ///< What every pipeline computed.
  std::map<std::string, std::string> baseline;
  std::vector<BenchRow> stages;  ///< By stage and variant, with the rest as in `baseline`.
  std::vector<BenchRow> steps;   ///< By layout and order.
  std::vector<BenchRow> probes;
  std::map<std::string, std::string> fastest;
  double fastest_step_ms = 0;

  double multiply_adds_per_s = 0;
  std::string method{};
  std::string source{};  ///< Of the particles: a file, or "generated".
  double time = 0;       ///< Theirs.
  bool is_comoving = false;
  double wanted_noise = 0;                ///< Over a median.
  double tie_margin = 0;                  ///< The least share by which a row must beat another.
  std::vector<BenchRow> method_stages{};  ///< Of the baseline's step, and then the analyses.
  int rounds = 0;
  double baseline_step_ms = 0;  ///< Timed beside the fastest.
  std::vector<PrecisionRow> precisions{};
  std::int64_t error_steps = 0;  ///< After which their errors were measured.

  [[nodiscard]] PeakRates peak_rates() const { return {copy_gb_per_s, multiply_adds_per_s}; }

  /// As "the particles of snapshot_000.hdf5 at a = 1".
  [[nodiscard]] std::string state() const;
};

std::string bench_table(const BenchReport& report);

/// Of several sizes side by side: each row's time for a particle.
std::string bench_sizes_table(const std::vector<BenchReport>& reports);

std::string bench_json(const BenchReport& report);

}  // namespace gpusim
