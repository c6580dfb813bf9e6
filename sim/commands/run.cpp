#include <iostream>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "io/output/atomic_file.hpp"
#include "io/report/run_page.hpp"
#include "sim/bench/tuner.hpp"
#include "sim/commands/commands.hpp"
#include "sim/run/device_choice.hpp"
#include "sim/run/simulation.hpp"

namespace gpusim {
namespace {

/// What outlives a simulation.
struct Outcome {
  TimingReport report;
  RunState state;
};

/// Runs the job, and frees its memory. Nothing is written until the input has all been read.
Outcome simulate(Job& job, const OutputFolder& folder, StageClock& clock, const Log& log) {
  Config& config = job.setup.config;
  ParticleStore particles = job.make_particles(clock, log);
  if (config.pipeline.tune && has_keys_to_tune(job)) {
    clock.time_on_host("tune", [&] {
      tune(job, particles, log);
      return 0;
    });
  }
  config.pipeline.variants = job.pipeline.names();
  log.note("gravity: " + describe_gravity(job));
  log.note("pipeline: " + job.pipeline.summary(&job.problem));

  std::optional<Simulation> simulation;
  clock.time_on_host("setup", [&] {
    simulation.emplace(job, std::move(particles), clock, log);
    return 0;
  });
  folder.begin(to_toml(config));
  Progress progress(std::cerr, isatty(STDERR_FILENO) == 1, simulation->planned_steps(),
                    job.setup.universe.cosmology.has_value());
  simulation->run(folder, progress);

  TimingReport report;
  report.steps = simulation->state().step;
  report.forces = simulation->forces();
  report.state_hash = simulation->state_hash();
  return {report, simulation->state()};
}

}  // namespace

void run_command(Config config, bool overwrite, std::ostream& out, const Log& log) {
  const Stopwatch wall;
  Job job = prepare_job(std::move(config), Purpose::run, false, log);
  const OutputFolder folder(job.setup.config.output.dir, overwrite, job.setup.input_files);
  Device& device = *job.device;
  StageClock clock(device);
  clock.add("start", wall.ms() - job.labels_ms);
  if (job.setup.source) clock.add("labels", job.labels_ms);

  auto [report, state] = simulate(job, folder, clock, log);
  report.device = kind_name(device.kind());
  report.device_name = device.name();
  report.threads = cpu_threads();
  report.particles = job.problem.count;
  report.mesh = job.setup.config.gravity.mesh.value_or(0);
  report.loop_ms = clock.loop_ms();
  report.pipeline = job.pipeline.names();
  report.calls = clock.calls();
  report.peak_device_bytes = device.peak_bytes();
  report.copy_gb_per_s = measure_copy_speed(device);
  report.wall_s = wall.ms() / 1000;
  write_text_file(folder.report(), run_page({job.setup.config, job.setup.universe,
                                             state.analysis.findings, state.diagnostics, report}));
  write_timing_files(report, folder.path());
  out << timing_table(report) << fmt::format("report      {}\n", folder.report().string());
}

}  // namespace gpusim
