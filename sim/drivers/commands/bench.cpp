#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "io/output/atomic_file.hpp"
#include "io/report/bench_page.hpp"
#include "io/text/words.hpp"
#include "sim/drivers/bench/benchmark.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {
namespace {

/// A run's last snapshot leaves no time before time.end, so the trial steps are given a little.
void allow_for_late_input(Config& config) {
  if (!config.input) return;
  const InputFacts facts = open_input(config).facts;
  const double start = facts.keys.start;
  if (start < config.time.end.value_or(facts.universe.cosmology ? 1 : start)) return;
  if (config.time.end && *config.time.end < start && !facts.universe.cosmology)
    return;  // Backwards.
  config.time.end = start + 0.01 * std::max(std::abs(start), 1.0);
  config.output.times.clear();
}

using ConfigLoader = std::function<Config(const std::vector<std::string>&)>;

Job bench_job(Config config, const Log& log) {
  // The analyses are timed last, one by one, and take no memory before.
  config.output.power_spectrum = config.output.halos = config.output.images = false;
  config.output.multipoles = config.output.halo_masses = config.output.subhalos = false;
  config.output.merger_trees = false;
  config.output.frames_every = 0;
  config.lightcone.reset();
  allow_for_late_input(config);
  return prepare_job(config, Purpose::run, log);
}

/// With the overrides of one size.
BenchReport bench_one(const ConfigLoader& load, const std::vector<std::string>& overrides,
                      const Effort& effort, const BenchFilter& filter, const Log& log) {
  const Job job = bench_job(load(overrides), log);
  BenchReport report = run_benchmark(job, log, effort, filter);
  if (filter.has("analyses"))
    std::ranges::move(time_analyses(job, effort, log), std::back_inserter(report.method_stages));
  if (!filter.has("precision")) return report;
  log.note("timing the precisions");
  const auto make_job = [&](std::vector<std::string> more) {
    std::ostream silence(nullptr);
    more.insert(more.begin(), overrides.begin(), overrides.end());
    return bench_job(load(more), Log(silence));
  };
  compare_precisions(job.plan.config.gravity, make_job, effort, report);
  return report;
}

void write_bench(const BenchReport& report, const std::filesystem::path& folder, std::ostream& out,
                 const Log& log) {
  out << bench_table(report) << std::flush;
  std::filesystem::create_directories(folder);
  write_text_file(folder / "bench.json", bench_json(report));
  write_text_file(folder / "bench.html", bench_page(report));
  log.note(fmt::format("wrote {} and bench.html", (folder / "bench.json").string()));
}

/// From "24,32..128". A range goes up by that factor.
std::vector<std::int64_t> parse_sizes(const std::string& list, int factor) {
  const auto size_in = [&](const std::string& text) {
    const double size = parse_number(text).value_or(0);
    if (size >= 1 && size < 1e15 && size == std::floor(size))
      return static_cast<std::int64_t>(size);
    refuse("--sizes {}: expected whole numbers or ranges, such as 48,64..256", list);
  };
  std::vector<std::int64_t> sizes;
  for (const std::string& item : listed_items(list)) {
    const std::size_t dots = item.find("..");
    const std::int64_t first = size_in(item.substr(0, dots));
    const std::int64_t last = dots == std::string::npos ? first : size_in(item.substr(dots + 2));
    if (last < first) refuse("--sizes {}: a range must ascend", list);
    for (std::int64_t size = first; size < last; size *= factor) sizes.push_back(size);
    sizes.push_back(last);
  }
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

/// A lattice keeps its spacing, and its cells to a particle.
std::vector<std::string> overrides_of_size(const Config& config, std::int64_t size) {
  if (!config.generates_lpt()) return {fmt::format("generate.count={}", size)};
  std::vector<std::string> overrides{fmt::format("generate.per_side={}", size)};
  if (config.generate->per_side == 0) return overrides;
  const double factor = static_cast<double>(size) / static_cast<double>(config.generate->per_side);
  if (config.box.size) overrides.push_back(fmt::format("box.size={}", *config.box.size * factor));
  if (config.gravity.mesh)
    overrides.push_back(
        fmt::format("gravity.mesh={}", 2 * std::llround(*config.gravity.mesh * factor / 2)));
  return overrides;
}

}  // namespace

void bench_command(const ConfigLoader& load, const BenchOptions& options, std::ostream& out,
                   const Log& log) {
  namespace fs = std::filesystem;
  const Config config = load({});
  const BenchFilter filter(options.only);
  const fs::path folder = config.output.dir;
  if (fs::exists(folder) && !fs::is_directory(folder))
    refuse("output.dir: {} is not a folder", folder.string());
  if (!options.sizes)
    return write_bench(bench_one(load, {}, options.effort, filter, log), folder, out, log);

  if (!config.generate) refuse("--sizes needs a config with a [generate] table");
  const std::vector<std::int64_t> sizes =
      parse_sizes(*options.sizes, config.generates_lpt() ? 2 : 10);
  for (const std::int64_t size : sizes) load(overrides_of_size(config, size));
  std::vector<BenchReport> reports;
  for (const std::int64_t size : sizes) {
    try {
      reports.push_back(
          bench_one(load, overrides_of_size(config, size), options.effort, filter, log));
    } catch (const InputError& refusal) {  // A range may well end beyond the device's memory.
      if (reports.empty()) throw;
      out << fmt::format("Size {} is skipped: {}\n\n", size, refusal.what());
      continue;
    }
    write_bench(reports.back(), folder / fmt::format("size_{}", size), out, log);
    out << '\n';
  }
  out << bench_sizes_table(reports) << std::flush;
}

}  // namespace gpusim
