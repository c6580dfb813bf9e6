#include "sim/run/job.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "io/error.hpp"
#include "sim/run/device_choice.hpp"

namespace gpusim {
namespace {

/// Tiled kernels count slots in 32 bits, and look a few blocks ahead.
constexpr std::int64_t kMostParticles = (std::int64_t{1} << 32U) - 4096;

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
      "the run is too large for the memory: {} particles ({}) with gravity.mesh = {} need {}, and "
      "the {} has {} free",
      job.problem.count,
      config.input ? config.input->file.string()
      : is_lpt     ? "generate.per_side"
                   : "generate.count",
      job.problem.mesh.side, format_bytes(needed),
      job.device->kind() == DeviceKind::gpu ? "GPU" : "host", format_bytes(free)));
}

}  // namespace

std::uint64_t Job::peak_bytes(const Pipeline& through) const {
  return std::max(initial_state_bytes(setup, problem, through.mapping()),
                  purpose == Purpose::run ? through.bytes_for(problem) : 0);
}

Job prepare_job(Config config, Purpose purpose, bool dry_run, const Log& log) {
  Job job;
  job.purpose = purpose;
  job.setup = resolve_setup(std::move(config), purpose, log);
  const Config& settled = job.setup.config;
  if (job.setup.labels.count > kMostParticles) {
    throw InputError(fmt::format("{} particles are too many: the limit is {}",
                                 job.setup.labels.count, kMostParticles));
  }
  job.device = open_job_device(settled.pipeline.device, dry_run, log);
  job.pipeline =
      choose_pipeline(settled.pipeline, job.device ? job.device->kind() : DeviceKind::gpu, log);

  // Reading the masses takes time and memory, so first see whether equal ones would fit.
  job.problem.count = job.setup.labels.count;
  job.problem.mesh = MeshGeometry(*settled.gravity.mesh, 1);
  job.problem.masses.common = 1;
  check_memory(job);

  const Stopwatch watch;
  read_labels(job.setup, log);
  job.labels_ms = watch.ms();
  job.scales = choose_scales(job.setup);
  job.problem = make_problem(job.setup, job.scales);
  check_memory(job);
  return job;
}

std::string format_bytes(std::uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 1e9 ? fmt::format("{:.1f} MB", amount / 1e6)
                      : fmt::format("{:.2f} GB", amount / 1e9);
}

}  // namespace gpusim
