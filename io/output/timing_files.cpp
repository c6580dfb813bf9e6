#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/output/atomic_file.hpp"
#include "io/output/stage_totals.hpp"
#include "io/output/timing_report.hpp"
#include "io/output/universe_record.hpp"
#include "io/output/utc_now.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema = 1;

std::string timings_json(const TimingReport& report) {
  Json stages = Json::array();
  for (const StageSummary& stage : report.totals->summaries()) {
    stages.push_back({{"name", stage.stage},
                      {"variant", stage.variant},
                      {"in_loop", stage.in_loop},
                      {"calls", stage.calls},
                      {"total_ms", stage.total_ms},
                      {"median_ms", stage.median_ms},
                      {"noise_ms", stage.noise_ms},
                      {"bytes", stage.bytes},
                      {"gb_per_s", stage.gb_per_s},
                      {"multiply_adds", stage.multiply_adds},
                      {"bound", bound_of(stage, report.peak_rates())},
                      {"share_of_ceiling", share_of(stage, report.peak_rates())}});
    for (const StageSpread& spread : report.spreads) {
      if (report.ranks == 1 || spread.stage != stage.stage || spread.in_loop != stage.in_loop)
        continue;
      stages.back().update({{"min_ms", spread.least_ms},
                            {"mean_ms", spread.mean_ms},
                            {"max_ms", spread.greatest_ms},
                            {"mean_bytes", std::llround(spread.mean_bytes)}});
    }
  }
  Json accuracy = Json::array();
  for (const PowerAccuracy& at : report.power_accuracy) {
    accuracy.push_back(
        {{"time", at.time}, {"k_1_percent", at.k_1_percent}, {"k_5_percent", at.k_5_percent}});
  }
  Json levels = Json::array();
  for (const StepLevel& level : report.step_levels)
    levels.push_back({{"particles", level.particles}, {"steps", level.steps}});
  const Json json{{"schema", schema},
                  {"commit", commit()},
                  {"date", utc_now()},
                  {"device", report.device},
                  {"device_name", report.device_name},
                  {"ranks", report.ranks},
                  {"threads", report.threads},
                  {"particles", report.particles},
                  {"mesh", report.mesh},
                  {"steps", report.steps},
                  {"forces", report.forces},
                  {"particle_forces", report.particle_forces},
                  {"loop_ms", report.loop_ms},
                  {"wall_s", report.wall_s},
                  {"copy_gb_per_s", report.copy_gb_per_s},
                  {"multiply_adds_per_s", report.multiply_adds_per_s},
                  {"busiest_over_mean", report.busiest_over_mean()},
                  {"peak_device_bytes", report.peak_device_bytes},
                  {"state_hash", fmt::format("{:016x}", report.state_hash)},
                  {"start_time", report.start_time},
                  {"end_time", report.end_time},
                  {"universe", record_as_json(report.universe)},
                  {"pipeline", report.pipeline},
                  {"warnings", report.warnings},
                  {"failed_checks", report.failed_checks},
                  {"power_accuracy", accuracy},
                  {"step_levels", levels},
                  {"stages", stages}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

double TimingReport::busiest_over_mean() const {
  const auto work = std::ranges::find(spreads, kOwnWork, &StageSpread::stage);
  return work != spreads.end() && work->mean_ms > 0 ? work->greatest_ms / work->mean_ms : 1;
}

std::string timings_line(const StageCall& call) {
  return fmt::format("{},{},{},{:.6f}\n", call.step, call.stage, call.variant, call.ms);
}

void write_timings(const TimingReport& report, const std::filesystem::path& folder) {
  write_text_file(folder / "timings.json", timings_json(report));
}

}  // namespace gpusim
