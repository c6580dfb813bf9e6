#include <utility>

#include <fmt/core.h>

#include "io/output/output_folder.hpp"
#include "sim/batch/resume.hpp"
#include "sim/commands/commands.hpp"
#include "sim/run/job.hpp"
#include "sim/run/schedule.hpp"

namespace gpusim {
namespace {

std::string memory_line(const char* label, const Job& job, const Pipeline& pipeline) {
  const std::uint64_t bytes = job.peak_bytes(pipeline);
  return fmt::format("{}: {} bytes ({}, {:.1f} a particle)\n", label, bytes, format_bytes(bytes),
                     static_cast<double>(bytes) / static_cast<double>(job.problem.count));
}

std::string describe_analysis(const OutputConfig& output) {
  std::string text;
  if (output.power_spectrum) text += fmt::format(", spectra on a mesh of {}^3", *output.power_mesh);
  if (output.halos) text += ", halos";
  if (output.images) text += ", pictures";
  if (output.frames_every > 0) text += ", frames";
  return text.empty() ? "none" : text.substr(2);
}

}  // namespace

void dry_run_command(Config config, Earlier earlier, std::ostream& out, const Log& log) {
  const Job job = prepare_job(std::move(config), Purpose::run, true, log);
  const Config& settled = job.setup.config;
  const OutputFolder folder(settled.output.dir, earlier != Earlier::refuse, job.setup.input_files);
  if (earlier == Earlier::resume) {
    const std::optional<Checkpoint> checkpoint = find_checkpoint(job, folder, log);
    out << fmt::format("resume: {}\n", folder.is_finished() ? "the run is done"
                                       : checkpoint
                                           ? fmt::format("from step {}", checkpoint->state.step)
                                           : "from the start");
  }
  check_particles(job.setup, job.scales, log);

  const Schedule schedule(settled.time, settled.output.times);
  std::string times;
  for (const Schedule::Output& output : schedule.outputs()) {
    times += fmt::format("{}{:g}", times.empty() ? "at " : ", ", output.time);
  }
  out << fmt::format("particles: {}\ngravity: {}\n", job.problem.count, describe_gravity(job))
      << fmt::format("steps: {}, from {} = {:g} to {:g}\n",
                     settled.time.steps ? std::to_string(schedule.steps()) : "adaptive",
                     job.setup.universe.cosmology ? "a" : "t", *settled.time.start,
                     *settled.time.end)
      << fmt::format("snapshots: {}\nanalysis: {}\noutput folder: {}\n",
                     settled.output.snapshots ? times : "none", describe_analysis(settled.output),
                     folder.path().string())
      << fmt::format("device: {}\npipeline: {}{}\n", kind_name(job.pipeline.kind()),
                     job.pipeline.summary(&job.problem),
                     settled.pipeline.tune ? ", before tuning" : "")
      << memory_line("peak device memory", job, job.pipeline);

  // A job is often checked on a login node, and then run on a GPU.
  if (job.pipeline.kind() == DeviceKind::cpu &&
      settled.pipeline.device == DeviceChoice::automatic) {
    out << memory_line("on a GPU", job, choose_pipeline(settled, DeviceKind::gpu, log));
  }
}

}  // namespace gpusim
