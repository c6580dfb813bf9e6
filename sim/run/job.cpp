#include "sim/run/job.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "io/error.hpp"
#include "sim/analysis/analysis.hpp"
#include "sim/run/device_choice.hpp"
#include "sim/run/force_check.hpp"

namespace gpusim {
namespace {

/// Tiled kernels count slots in 32 bits, and look a few blocks ahead.
constexpr std::int64_t kMostParticles = (std::int64_t{1} << 32U) - 4096;
/// Sorts and scans count in signed 32 bits.
constexpr std::int64_t kMostBodies = (std::int64_t{1} << 31U) - 4096;

std::unique_ptr<Device> open_job_device(DeviceChoice choice, bool dry_run, const Log& log) {
  try {
    return open_device(choice, log);
  } catch (const InputError& fault) {
    if (!dry_run || choice != DeviceChoice::gpu) throw;
    log.warn(fmt::format("{}; planning for a GPU elsewhere", fault.what()));
    return nullptr;
  }
}

void check_memory(const Job& job) {
  if (!job.device) return;
  const std::uint64_t needed = job.peak_bytes(job.pipeline);
  const std::uint64_t free = job.device->free_bytes();
  if (needed <= free) return;
  const Config& config = job.setup.config;
  const bool is_lpt = config.generate && config.generate->kind == GeneratorKind::lpt;
  throw InputError(fmt::format(
      "the run is too large for the memory: {} particles ({}){} need {}, and "
      "the {} has {} free",
      job.problem.count,
      config.input ? config.input->file.string()
      : is_lpt     ? "generate.per_side"
                   : "generate.count",
      config.gravity.mesh ? fmt::format(" with gravity.mesh = {}", *config.gravity.mesh) : "",
      format_bytes(needed), job.device->kind() == DeviceKind::gpu ? "GPU" : "host",
      format_bytes(free)));
}

}  // namespace

std::uint64_t Job::peak_bytes(const Pipeline& through) const {
  const std::uint64_t at_start = initial_state_bytes(setup, problem, through.mapping());
  if (purpose != Purpose::run) return at_start;
  return std::max(at_start, through.bytes_for(problem) + ForceCheck::bytes_for(problem) +
                                Analysis::bytes_for({setup, scales, problem}));
}

Job prepare_job(Config config, Purpose purpose, bool dry_run, const Log& log) {
  Job job;
  job.purpose = purpose;
  job.setup = resolve_setup(std::move(config), purpose, log);
  const Config& settled = job.setup.config;
  const std::int64_t most =
      outline_problem(job.setup).method == Method::periodic_mesh ? kMostParticles : kMostBodies;
  if (job.setup.labels.count > most) {
    throw InputError(
        fmt::format("{} particles are too many: the limit is {}", job.setup.labels.count, most));
  }
  if (purpose == Purpose::run) Analysis::settle(job.setup);
  job.device = open_job_device(settled.pipeline.device, dry_run, log);
  job.pipeline = choose_pipeline(settled, job.device ? job.device->kind() : DeviceKind::gpu, log);

  // Reading the masses takes time and memory, so first see whether equal ones would fit.
  job.problem = outline_problem(job.setup);
  check_memory(job);

  const Stopwatch watch;
  read_labels(job.setup, log);
  job.labels_ms = watch.ms();
  const ScaledProblem scaled = scale_problem(job.setup, job.pipeline.kind());
  job.scales = scaled.scales;
  job.problem = scaled.problem;
  check_memory(job);
  return job;
}

std::string describe_gravity(const Job& job) {
  const Problem& problem = job.problem;
  const double tolerance = job.setup.config.gravity.tolerance;
  switch (problem.method) {
    case Method::direct:
      return "direct summation";
    case Method::tree:
      return fmt::format("tree, tolerance {:g}", tolerance);
    case Method::treepm:
      return fmt::format("treepm, mesh {}^3, pairs out to {:.3g}, tolerance {:g}",
                         problem.mesh.side, problem.cutoff * job.scales.length, tolerance);
    default:
      return fmt::format("pm, mesh {}^3{}", problem.mesh.side,
                         problem.is_periodic() ? "" : ", isolated");
  }
}

std::string format_bytes(std::uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 1e9 ? fmt::format("{:.1f} MB", amount / 1e6)
                      : fmt::format("{:.2f} GB", amount / 1e9);
}

}  // namespace gpusim
