#include "sim/engine/job.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "kernels/backend/sort.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/migration.hpp"
#include "sim/engine/forces.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/propagator.hpp"
#include "sim/setup/device_choice.hpp"
#include "sim/setup/guessed_cosmology.hpp"

namespace gpusim {
namespace {

constexpr const char* kMoreRanks = "; --dry-run --gpu-memory GB says how many GPUs it needs";

std::unique_ptr<Device> open_job_device(DeviceChoice choice, Venue venue, const Log& log,
                                        const Ranks& ranks) {
  try {
    return open_device(choice, log, ranks);
  } catch (const InputError& fault) {
    if (venue == Venue::here || choice != DeviceChoice::gpu) throw;
    log.warn(fmt::format("{}; planning for a GPU elsewhere", fault.what()));
    return nullptr;
  }
}

void check_memory(const Job& job) {
  if (!job.device) return;
  const std::uint64_t needed = job.peak_bytes(job.pipeline);
  const bool is_gpu = job.device->kind() == DeviceKind::gpu;
  const std::uint64_t free =
      job.device->free_bytes() / (is_gpu ? 1 : node_ranks(job.setup.ranks).count);
  if (needed <= free) return;
  const Config& config = job.setup.config;
  const bool is_lpt = config.generates_lpt();
  throw InputError(fmt::format(
      "the run is too large for the memory: {} particles ({}){} need {}{}, and "
      "the {} has {} free{}",
      job.problem.count,
      config.input ? config.input->file.string()
      : is_lpt     ? "generate.per_side"
                   : "generate.count",
      config.gravity.mesh ? fmt::format(" with gravity.mesh = {}", *config.gravity.mesh) : "",
      format_bytes(needed), job.problem.ranks.are_several() ? " on a rank" : "",
      is_gpu ? "GPU" : "host", format_bytes(free), job.problem.is_periodic() ? kMoreRanks : ""));
}

void require_one_kind_of_device(const Job& job) {
  const Ranks& ranks = job.setup.ranks;
  const std::uint64_t gpus = ranks.sum(job.pipeline.kind() == DeviceKind::gpu ? 1 : 0);
  if (gpus % ranks.count == 0) return;
  throw InputError(
      fmt::format("pipeline.device: only {} of the {} ranks have a GPU", gpus, ranks.count));
}

void complete_job(Job& job, const Log& log, Venue venue) {
  const Ranks& ranks = job.setup.ranks;
  const Config& settled = job.setup.config;
  job.problem = outline_problem(job.setup);
  const bool must_fit = venue != Venue::anywhere;
  if (const auto why = job.beyond_limits(ranks.count); why && must_fit) throw InputError(*why);
  if (job.purpose == Purpose::run) Observers::resolve(job.setup);
  job.device = open_job_device(settled.pipeline.device, venue, log, ranks);
  job.pipeline = choose_pipeline(settled, job.device ? job.device->kind() : DeviceKind::gpu, log);
  require_one_kind_of_device(job);

  // Reading the masses takes time and memory, so first see whether equal ones would fit.
  if (must_fit) check_memory(job);

  const Stopwatch watch;
  read_labels(job.setup, log);
  job.labels_ms = watch.ms();
  const ScaledProblem scaled = scale_problem(job.setup, job.pipeline.kind());
  job.scales = scaled.scales;
  job.problem = scaled.problem;
  if (must_fit) check_memory(job);
}

}  // namespace

std::uint64_t Job::peak_bytes(const Pipeline& through, const Ranks& among) const {
  Problem whole = problem;
  whole.ranks = among;
  const std::uint64_t at_start = initial_state_bytes(setup, whole, through.mapping());
  if (purpose != Purpose::run) return at_start;
  const Problem part = own_part(whole, starting_capacity(setup, whole));
  const std::uint64_t for_ranks =
      among.are_several() ? Migration::bytes_for(whole) + part.count * sizeof(std::uint64_t) : 0;
  return std::max(at_start, through.bytes_for(part) + for_ranks +
                                make_propagator({setup, scales, whole})->device_bytes(part.count) +
                                Forces::bytes_for(part, make_force_terms({setup, scales, whole}),
                                                  setup.config) +
                                Observers::bytes_for({setup, scales, whole}, part.count));
}

std::optional<std::string> Job::beyond_limits(int ranks) const {
  if (ranks > 1 && !problem.is_periodic()) {
    return fmt::format(
        "an isolated run stays on one rank, and this one has {}: start it without mpirun", ranks);
  }
  const bool with_halos = purpose == Purpose::run && setup.config.output.halos;
  const bool is_mesh = problem.method == Method::periodic_mesh;
  const std::int64_t most = is_mesh && !with_halos ? kMostSlots : kMostSortable;
  Problem last = problem;  // Its shares are the largest.
  last.ranks = {ranks - 1, ranks};
  if (starting_capacity(setup, last) < most + (ranks == 1 ? 1 : 0)) return std::nullopt;
  return fmt::format("{}{} particles are too many: the limit is {}{}{}",
                     is_mesh && with_halos ? "output.halos: " : "", problem.count, most,
                     problem.is_periodic() ? " on a rank" : "",
                     problem.is_periodic() ? kMoreRanks : "");
}

Job prepare_job(Config config, Purpose purpose, const Log& log, const Ranks& ranks, Venue venue) {
  return prepare_job(resolve_setup(std::move(config), purpose, log, ranks), purpose, log, venue);
}

Job prepare_job(Setup setup, Purpose purpose, const Log& log, Venue venue) {
  Job job;
  job.purpose = purpose;
  job.setup = std::move(setup);
  naming_guessed_cosmology(job.setup, [&] { complete_job(job, log, venue); });
  return job;
}

std::string describe_gravity(const Job& job) {
  const Problem& problem = job.problem;
  const double tolerance = job.setup.config.gravity.tolerance;
  switch (problem.method) {
    case Method::none:
      return "none among the particles";
    case Method::direct:
      return "direct summation";
    case Method::tree:
      return fmt::format("tree, tolerance {:g}", tolerance);
    case Method::treepm:
      return fmt::format("treepm, mesh {}^3, pairs out to {:.3g}, tolerance {:g}",
                         problem.mesh.side, problem.cutoff * job.scales.length, tolerance);
    case Method::periodic_mesh:
    case Method::isolated_mesh:
      return fmt::format("pm, mesh {}^3{}{}", problem.mesh.side,
                         problem.is_corrected ? ", corrected" : "",
                         problem.is_periodic() ? "" : ", isolated");
  }
  throw std::logic_error("no such method");
}

std::string format_bytes(std::uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 1e9 ? fmt::format("{:.1f} MB", amount / 1e6)
                      : fmt::format("{:.2f} GB", amount / 1e9);
}

}  // namespace gpusim
