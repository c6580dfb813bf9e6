#include "io/output/bench_report.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/output/noise.hpp"
#include "io/output/utc_now.hpp"
#include "io/version.hpp"

namespace gpusim {
namespace {

using Json = nlohmann::ordered_json;

double gb_per_s(const Timing& timing) {
  return timing.median_ms > 0 ? 1e-6 * static_cast<double>(timing.bytes) / timing.median_ms : 0;
}

std::string figures(const BenchRow& row, const BenchReport& report) {
  if (!row.skipped.empty()) return "  skipped: " + row.skipped;
  const Timing& timing = row.timing;
  const double spread =
      timing.median_ms > 0 ? (timing.max_ms - timing.min_ms) / timing.median_ms : 0;
  const double share = timing.share_of(report.peak_rates());
  const std::string peak_rate =
      share > 0 ? fmt::format("{:.1f}% {:<10}", 100 * share, timing.bound(report.peak_rates()))
      : timing.is_cached ? "in cache  "
                         : "";
  return fmt::format("{:10.3f} {:6.1f}%{} {:6.1f}% {:7} {:8.1f} {:>18}{}{}", timing.median_ms,
                     100 * timing.noise(), timing.noise() > report.wanted_noise ? '?' : ' ',
                     100 * spread, timing.repeats, gb_per_s(timing), peak_rate,
                     row.step_ms > 0 ? fmt::format(" {:10.3f}", row.step_ms) : "",
                     row.tie      ? "  <- tie"
                     : row.winner ? "  <- winner"
                                  : "");
}

std::string section(const char* title, const std::vector<BenchRow>& rows,
                    const BenchReport& report) {
  if (rows.empty()) return {};
  const bool has_steps =
      std::any_of(rows.begin(), rows.end(), [](const BenchRow& row) { return row.step_ms > 0; });
  std::string text =
      fmt::format("\n{:<32}{:>10} {:>7} {:>8} {:>7} {:>8} {:<18}{}\n", title, "median ms", "noise",
                  "spread", "repeats", "GB/s", "     of peak", has_steps ? "    step ms" : "");
  const std::string* group = nullptr;
  for (const BenchRow& row : rows) {
    if (group == nullptr || *group != row.group) text += row.group + "\n";
    group = &row.group;
    text += fmt::format("  {:<30}{}\n", row.name, figures(row, report));
  }
  return text;
}

Json rows_json(const std::vector<BenchRow>& rows, const char* group_key, const char* name_key,
               const BenchReport& report) {
  Json list = Json::array();
  for (const BenchRow& row : rows) {
    Json entry{{group_key, row.group}, {name_key, row.name}};
    if (row.skipped.empty()) {
      entry.update({{"median_ms", row.timing.median_ms},
                    {"min_ms", row.timing.min_ms},
                    {"max_ms", row.timing.max_ms},
                    {"bytes", row.timing.bytes},
                    {"gb_per_s", gb_per_s(row.timing)},
                    {"share_of_copy",
                     row.timing.is_cached ? 0 : gb_per_s(row.timing) / report.copy_gb_per_s},
                    {"noise_ms", row.timing.noise_ms},
                    {"repeats", row.timing.repeats},
                    {"is_noisy", row.timing.noise() > report.wanted_noise},
                    {"multiply_adds", row.timing.multiply_adds},
                    {"bound", row.timing.bound(report.peak_rates())},
                    {"share_of_ceiling", row.timing.share_of(report.peak_rates())},
                    {"tie", row.tie},
                    {"winner", row.winner}});
      if (row.step_ms > 0)
        entry.update({{"step_ms", row.step_ms}, {"step_noise_ms", row.step_noise_ms}});
    } else {
      entry["skipped"] = row.skipped;
    }
    list.push_back(entry);
  }
  return list;
}

std::string precisions_section(const BenchReport& report) {
  if (report.precisions.empty()) return {};
  std::string text = fmt::format(
      "\n{:<32}{:>10} {:>7} {:>16}   rms error after {} steps, against "
      "extended\n{:>80}{:>10}{:>10}\n",
      "Precision", "step ms", "noise", "bytes a particle", report.error_steps, "position",
      "velocity", "force");
  for (const auto& [row, bytes, errors] : report.precisions) {
    text += fmt::format("  {:<30}", row.name);
    if (row.skipped.empty()) {
      text += fmt::format("{:10.3f} {:6.1f}% {:16.1f}", row.step_ms,
                          100 * row.step_noise_ms / row.step_ms, bytes);
      if (errors)
        text += fmt::format("{:13.1e}{:10.1e}{:10.1e}", errors->position, errors->velocity,
                            errors->force);
    } else {
      text += "  skipped: " + row.skipped;
    }
    text += '\n';
  }
  return text;
}

Json precisions_json(const BenchReport& report) {
  Json list = Json::array();
  for (const auto& [row, bytes, errors] : report.precisions) {
    Json entry = rows_json({row}, "part", "precision", report).front();
    if (row.skipped.empty()) entry["bytes_per_particle"] = bytes;
    if (errors) {
      entry.update({{"error_steps", report.error_steps},
                    {"position_error", errors->position},
                    {"velocity_error", errors->velocity},
                    {"force_error", errors->force}});
    }
    list.push_back(entry);
  }
  return list;
}

/// Those that were timed, by a label that is the same at each size.
std::vector<std::pair<std::string, BenchRow>> labelled_rows(const BenchReport& report) {
  std::vector<std::pair<std::string, BenchRow>> found;
  const auto add = [&](const BenchRow& row) {
    if (row.skipped.empty()) found.emplace_back(row.group + ": " + row.name, row);
  };
  for (const auto* rows : {&report.method_stages, &report.stages, &report.steps, &report.probes})
    std::ranges::for_each(*rows, add);
  for (const PrecisionRow& precision : report.precisions) add(precision.row);
  return found;
}

}  // namespace

Timing summarise(std::vector<double> samples_ms, std::uint64_t bytes) {
  const auto [least, greatest] = std::ranges::minmax(samples_ms);
  const double noise_ms = noise_of_median(samples_ms);
  const auto repeats = static_cast<int>(samples_ms.size());
  return {median_of(std::move(samples_ms)), least, greatest, bytes, noise_ms, repeats};
}

std::string BenchReport::state() const {
  return fmt::format("{} at {} = {:.6g}",
                     source == "generated" ? "generated particles" : "the particles of " + source,
                     is_comoving ? "a" : "t", time);
}

std::string bench_table(const BenchReport& report) {
  std::string text = fmt::format(
      "{} particles{}, on {}\nState: {}\n"
      "Peak rates: a copy runs at {:.1f} GB/s, and multiply-adds at {:.3g} a second\n"
      "The rows were timed in turn, in {} rounds, each after a warm-up and {}.\n"
      "? marks one whose noise is still over {:g}%. Noise is two standard errors; spread is the "
      "range.\n"
      "Rows within their noise, or within {:.1f}%, of the fastest are a tie.\n"
      "Every output was checked: all pipelines gave the hash {:016x}\nUnless a row says otherwise:",
      report.particles, report.mesh > 0 ? fmt::format(", {}^3 mesh", report.mesh) : "",
      report.device_name, report.state(), report.copy_gb_per_s, report.multiply_adds_per_s,
      report.rounds,
      report.cache_flushed ? "with the cache flushed" : "on data larger than the cache",
      100 * report.wanted_noise, 100 * report.tie_margin, report.state_hash);
  for (const auto& [stage, name] : report.baseline) text += fmt::format(" {}={}", stage, name);
  text += '\n';
  text += section("Every stage", report.method_stages, report) +
          section("Stage and variant", report.stages, report) +
          section("Whole step, by layout and order", report.steps, report) +
          section("In isolation", report.probes, report) + precisions_section(report) + '\n';
  const auto is_tie = [](const BenchRow& row) { return row.tie; };
  if (std::ranges::any_of(report.steps, is_tie) || std::ranges::any_of(report.stages, is_tie))
    text += "# In a tie, the config's own variant stays. More --seconds may part the rows.\n";
  if (report.fastest != report.baseline)
    text +=
        fmt::format("# The config's own pipeline took {:.3f} ms a step, in turn with this one.\n",
                    report.baseline_step_ms);
  text += fmt::format("# The fastest measured, at {:.3f} ms a step:\n[pipeline]\n",
                      report.fastest_step_ms);
  for (const auto& [stage, name] : report.fastest)
    text += fmt::format("{} = \"{}\"\n", stage, name);
  return text;
}

std::string bench_sizes_table(const std::vector<BenchReport>& reports) {
  std::vector<std::string> labels;
  std::map<std::string, std::vector<std::string>> cells;
  std::string text = fmt::format(
      "\nNanoseconds a particle: the whole step where a row has one. * marks winners and "
      "ties.\n{:<60}",
      "Particles");
  for (std::size_t size = 0; size < reports.size(); ++size) {
    text += fmt::format("{:>12} ", reports[size].particles);
    for (const auto& [label, row] : labelled_rows(reports[size])) {
      if (cells.try_emplace(label, reports.size()).second) labels.push_back(label);
      const double ms = row.step_ms > 0 ? row.step_ms : row.timing.median_ms;
      cells[label][size] =
          fmt::format("{:.4g}{}", 1e6 * ms / static_cast<double>(reports[size].particles),
                      row.winner || row.tie ? '*' : ' ');
    }
  }
  for (const std::string& label : labels) {
    text += fmt::format("\n{:<60}", label);
    for (const std::string& cell : cells[label]) text += fmt::format("{:>13}", cell);
  }
  return text + '\n';
}

std::string bench_json(const BenchReport& report) {
  const Json json{{"schema", 1},
                  {"commit", commit()},
                  {"date", utc_now()},
                  {"device", report.device},
                  {"device_name", report.device_name},
                  {"particles", report.particles},
                  {"mesh", report.mesh},
                  {"repeats", report.repeats},
                  {"rounds", report.rounds},
                  {"cache_flushed", report.cache_flushed},
                  {"copy_gb_per_s", report.copy_gb_per_s},
                  {"multiply_adds_per_s", report.multiply_adds_per_s},
                  {"method", report.method},
                  {"state", {{"source", report.source}, {"time", report.time}}},
                  {"wanted_noise", report.wanted_noise},
                  {"tie_margin", report.tie_margin},
                  {"state_hash", fmt::format("{:016x}", report.state_hash)},
                  {"baseline", report.baseline},
                  {"method_stages", rows_json(report.method_stages, "part", "stage", report)},
                  {"stages", rows_json(report.stages, "stage", "variant", report)},
                  {"steps", rows_json(report.steps, "layout", "order", report)},
                  {"probes", rows_json(report.probes, "question", "name", report)},
                  {"precisions", precisions_json(report)},
                  {"baseline_step_ms", report.baseline_step_ms},
                  {"pipeline", report.fastest},
                  {"step_ms", report.fastest_step_ms}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace gpusim
