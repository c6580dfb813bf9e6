#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpusim {

struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double max_ms = 0;
  std::uint64_t bytes = 0;  ///< Of one repeat.
};

Timing summarise(std::vector<double> samples_ms, std::uint64_t bytes);

struct BenchRow {
  std::string group;  ///< A stage's key, a layout, or a probe's question.
  std::string name;
  Timing timing{};
  double step_ms = 0;  ///< The whole step with this variant; 0 where that does not apply.
  bool winner = false;
  std::string skipped{};  ///< Why it has no figures.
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
};

std::string bench_table(const BenchReport& report);
std::string bench_json(const BenchReport& report);

}  // namespace gpusim
