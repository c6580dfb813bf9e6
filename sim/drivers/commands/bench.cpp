#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "io/output/atomic_file.hpp"
#include "io/report/bench_page.hpp"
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

}  // namespace

void bench_command(Config config, std::ostream& out, const Log& log, const Effort& effort) {
  namespace fs = std::filesystem;
  const fs::path folder = config.output.dir;
  if (fs::exists(folder) && !fs::is_directory(folder))
    refuse("output.dir: {} is not a folder", folder.string());
  // The analyses are timed last, one by one, and take no memory before.
  config.output.power_spectrum = config.output.halos = config.output.images = false;
  config.output.multipoles = config.output.halo_masses = config.output.subhalos = false;
  config.output.merger_trees = false;
  config.output.frames_every = 0;
  config.lightcone.reset();
  allow_for_late_input(config);
  const Job job = prepare_job(config, Purpose::run, log);
  BenchReport report = run_benchmark(job, log, effort);
  std::ranges::move(time_analyses(job, effort, log), std::back_inserter(report.method_stages));
  out << bench_table(report) << std::flush;
  fs::create_directories(folder);
  write_text_file(folder / "bench.json", bench_json(report));
  write_text_file(folder / "bench.html", bench_page(report));
  log.note(fmt::format("wrote {} and bench.html", (folder / "bench.json").string()));
}

}  // namespace gpusim
