#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/output/output_folder.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/checkpoint/resume.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/engine/job.hpp"
#include "sim/engine/limits.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/or_compact.hpp"
#include "sim/plan/accuracy/loop_time.hpp"
#include "sim/plan/accuracy/meet_accuracy.hpp"
#include "sim/plan/schedule.hpp"

namespace gpusim {
namespace {

std::string memory_line(const char* label, const Job& job, const Pipeline& pipeline) {
  const Ranks& ranks = job.plan.problem.ranks;
  const std::uint64_t bytes = ranks.max(peak_bytes(job.plan, pipeline));
  return fmt::format(
      "{}: {} bytes ({}, {:.1f} a particle){}\n", label, bytes, format_bytes(bytes),
      static_cast<double>(bytes * ranks.count) / static_cast<double>(job.plan.problem.count),
      ranks.are_several() ? fmt::format(" on each of {} ranks", ranks.count) : "");
}

bool fits_gpu(std::uint64_t bytes, double gpu_gb) {
  constexpr double kContextBytes = 1e9;  // CUDA's own, with its libraries' code.
  return static_cast<double>(bytes) + kContextBytes <= 1e9 * gpu_gb;
}

/// Where only compact particles would fit one GPU.
std::string compact_line(const Config& request, const Job& job, const Pipeline& on_gpu,
                         double gpu_gb) {
  const auto fits = [&](const Plan& plan) {
    return !beyond_limits(plan, 1) && fits_gpu(peak_bytes(plan, on_gpu), gpu_gb);
  };
  if (job.plan.ranks().are_several() || fits(job.plan)) return {};
  for (const int bytes : {12, 8}) {
    try {
      const Plan plan = choose(as_compact(request, bytes), *job.plan.input, DeviceKind::gpu);
      if (!fits(plan)) continue;
      const bool is_taken =
          bytes == 12 && request.particles.precision == PositionPrecision::automatic;
      return fmt::format("compact particles of {} bytes: {} on one GPU{}\n", bytes,
                         format_bytes(peak_bytes(plan, on_gpu)),
                         is_taken ? ", where \"auto\" takes them" : "");
    } catch (const InputError&) {
      break;
    }
  }
  return {};
}

std::string gpus_line(const Job& job, const Pipeline& on_gpu, double gpu_gb) {
  const std::string label = fmt::format("GPUs of {:g} GB", gpu_gb);
  for (int count = 1; count <= (job.plan.problem.is_periodic() ? job.plan.problem.mesh.side : 1);
       ++count) {
    if (beyond_limits(job.plan, count)) continue;
    const std::uint64_t bytes = peak_bytes(job.plan.shared_among({count - 1, count}), on_gpu);
    if (!fits_gpu(bytes, gpu_gb)) continue;
    return fmt::format("{}: {}, with {} on each\n", label, count, format_bytes(bytes));
  }
  if (job.plan.problem.is_compact()) {
    return fmt::format(
        "{}: {}\n", label,
        beyond_limits(job.plan, 1).value_or("too small, and compact particles stay on one"));
  }
  return label + (job.plan.problem.is_periodic()
                      ? ": no number of them is enough\n"
                      : ": too small, and an isolated run stays on one\n");
}

/// Of the steps alone, where there is a model of them.
std::string time_line(const Job& job) {
  const Plan& plan = job.plan;
  const TimeConfig& time = plan.config.time;
  if (time.steps == 0 || !has_error_model(plan.config, *plan.input)) return {};
  const LoopTime loop =
      estimate_loop_time({plan.input->linear, plan.universe.box_size, *time.start, *time.end},
                         numerics_of(plan.config, *plan.input));
  const auto roughly = [](double seconds) {
    return seconds < 100    ? fmt::format("{:.2g} s", seconds)
           : seconds < 5940 ? fmt::format("{:.2g} min", seconds / 60)
                            : fmt::format("{:.3g} h", seconds / 3600);
  };
  std::string line = fmt::format("time: the steps take about {} on one H100",
                                 roughly(loop.gpu_work + loop.gpu_latency));
  if (job.pipeline.kind() == DeviceKind::cpu) {
    const int cores = cpu_threads() * plan.ranks().count;
    line += fmt::format(", or {} on {} {}", roughly(loop.one_core / std::pow(cores, 0.8)), cores,
                        cores == 1 ? "core" : "cores");
  }
  return line + '\n';
}

std::string describe_analysis(const OutputConfig& output) {
  std::string text;
  if (output.power_spectrum) text += fmt::format(", spectra on a mesh of {}^3", *output.power_mesh);
  if (output.multipoles) text += ", multipoles";
  if (output.halos) text += ", halos";
  if (output.halo_masses) text += ", spherical masses";
  if (output.subhalos) text += ", subhalos";
  if (output.merger_trees) text += ", merger trees";
  if (output.profiles) text += ", profiles";
  if (output.orbits) text += ", orbits";
  if (output.images) text += ", pictures";
  if (output.frames_every > 0) text += ", frames";
  return text.empty() ? "none" : text.substr(2);
}

}  // namespace

void dry_run_command(Config config, Earlier earlier, std::ostream& out, const Log& log,
                     const Ranks& ranks, std::optional<double> gpu_gb) {
  if (earlier == Earlier::resume) config = as_resumed(std::move(config), ranks, log);
  const Job job = prepare_job(config, Purpose::run, log, ranks,
                              gpu_gb ? Venue::anywhere : Venue::maybe_elsewhere);
  const Config& keys = job.plan.config;
  const OutputFolder folder(keys.output.dir, earlier != Earlier::refuse, job.plan.files_read());
  if (earlier == Earlier::resume) {
    const std::optional<SavedRun> saved = find_saved_run(job, folder, log);
    const bool is_done = is_finished_as_asked(job);
    out << fmt::format("resume: {}\n", is_done ? "the run is done"
                                       : saved ? fmt::format("from step {}", saved->step())
                                               : "from the start");
  }
  check_particles(job.plan, job.source.get(), log);

  const Schedule schedule(keys.time, keys.output.times);
  std::string times;
  for (const Schedule::Output& output : schedule.outputs()) {
    times += fmt::format("{}{:g}", times.empty() ? "at " : ", ", output.time);
  }
  out << fmt::format("particles: {}\ngravity: {}\n", job.plan.problem.count,
                     describe_gravity(job.plan))
      << fmt::format("steps: {}, from {} = {:g} to {:g}\n",
                     keys.time.steps ? std::to_string(schedule.steps()) : "adaptive",
                     job.plan.universe.cosmology ? "a" : "t", *keys.time.start, *keys.time.end)
      << fmt::format("snapshots: {}\nanalysis: {}\noutput folder: {}\n",
                     keys.output.snapshots ? times : "none", describe_analysis(keys.output),
                     folder.path().string())
      << fmt::format("device: {}\npipeline: {}{}\n", kind_name(job.pipeline.kind()),
                     job.pipeline.summary(&job.plan.problem),
                     keys.pipeline.tune ? ", before tuning" : "")
      << Observers::describe(job.plan) << memory_line("peak device memory", job, job.pipeline);
  if (const std::uint64_t bytes = host_bytes(job.plan); bytes > 0)
    out << fmt::format("further host memory: {} bytes ({})\n", bytes, format_bytes(bytes));
  if (const auto check = check_power_accuracy(job.plan))
    out << fmt::format("accuracy: {}\n", check->text);
  out << time_line(job);

  // A job is often checked on a login node, and then run on a GPU.
  if (keys.pipeline.device == DeviceChoice::cpu && !gpu_gb) return;
  const Pipeline on_gpu = choose_pipeline(keys, DeviceKind::gpu, log);
  if (job.pipeline.kind() == DeviceKind::cpu) out << memory_line("on a GPU", job, on_gpu);
  out << compact_line(config, job, on_gpu, gpu_gb.value_or(80))
      << gpus_line(job, on_gpu, gpu_gb.value_or(80));
}

}  // namespace gpusim
