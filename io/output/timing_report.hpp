#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/output/peak_rates.hpp"
#include "io/universe.hpp"

namespace gpusim {

struct StageCall {
  std::int64_t step = 0;
  std::string stage;
  std::string variant;  ///< Empty for a stage that has only one.
  double ms = 0;
  std::uint64_t bytes = 0;       ///< The least that the call must read and write; 0 if not counted.
  bool in_loop = false;          ///< Whether it is part of loop_ms.
  bool is_on_host = false;       ///< Or else it took its turn on the device.
  double queued_ms = -INFINITY;  ///< On its clock, when it could start; the default is at once.
  double multiply_adds = 0;      ///< Of a stage that arithmetic bounds; 0 if not counted.
};

/// A stage's totals, compared over the ranks.
struct StageSpread {
  std::string stage;
  bool in_loop = false;
  double least_ms = 0;
  double mean_ms = 0;
  double greatest_ms = 0;
  double mean_bytes = 0;
};

/// The spread of all a rank's stages in the loop but its exchanges.
inline constexpr const char* kOwnWork = "own_work";

inline bool is_exchange(std::string_view stage) { return stage.starts_with("exchange"); }

/// The wave numbers up to which a comoving run's P(k) is good, at one time.
struct PowerAccuracy {
  double time = 0;
  double k_1_percent = 0;
  double k_5_percent = 0;
};

/// Of individual steps. One on level n is the long step over 2^n.
struct StepLevel {
  std::int64_t particles = 0;  ///< At the start of the last long step.
  std::int64_t steps = 0;      ///< That particles took on it, in the whole run.
};

class StageTotals;

struct TimingReport {
  std::string device;  ///< "gpu" or "cpu".
  std::string device_name;
  int threads = 0;
  std::int64_t particles = 0;
  int mesh = 0;
  std::int64_t steps = 0;
  std::int64_t forces = 0;
  double loop_ms = 0;
  double wall_s = 0;
  double copy_gb_per_s = 0;  ///< This device's measured copy speed, read plus written.
  std::uint64_t peak_device_bytes = 0;
  std::uint64_t state_hash = 0;
  std::map<std::string, std::string> pipeline;  ///< The variants that ran.
  int ranks = 1;
  std::vector<StageSpread> spreads;

  /// Of the first rank's calls, which have gone into timings.csv in the course of the run.
  std::shared_ptr<const StageTotals> totals{};
  std::vector<std::string> warnings{};
  std::vector<std::string> failed_checks{};     ///< Those of the warnings that give exit status 4.
  std::vector<PowerAccuracy> power_accuracy{};  ///< At each output time.
  std::int64_t particle_forces = 0;             ///< The sum of the active particles over `forces`.
  std::vector<StepLevel> step_levels{};         ///< Empty where all share their steps.
  double multiply_adds_per_s = 0;  ///< This device's measured rate; 0 if no stage counts them.
  Universe universe{};
  double start_time = 0, end_time = 0;

  [[nodiscard]] PeakRates peak_rates() const { return {copy_gb_per_s, multiply_adds_per_s}; }

  /// The busiest rank's time in the loop over the mean, both without exchanges; 1 for one rank.
  [[nodiscard]] double busiest_over_mean() const;
};

/// The table that ends a run.
std::string timing_table(const TimingReport& report);

inline constexpr std::string_view kTimingsHeading = "step,stage,variant,ms\n";

/// A line of timings.csv.
std::string timings_line(const StageCall& call);

/// Writes timings.json into `folder`, which marks a finished run.
void write_timings(const TimingReport& report, const std::filesystem::path& folder);

}  // namespace gpusim
