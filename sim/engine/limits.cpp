#include "sim/engine/limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "kernels/backend/sort.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/migration.hpp"
#include "sim/engine/compact_state.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/propagator.hpp"
#include "sim/external/host_model.hpp"

namespace gpusim {
namespace {

constexpr const char* kMoreRanks = "; --dry-run --gpu-memory GB says how many GPUs it needs";

std::uint64_t start_bytes(const Plan& plan, const Mapping& mapping) {
  const Problem& problem = plan.problem;
  if (!problem.is_compact()) return initial_state_bytes(plan, mapping);
  return ParticleStore::bytes_for(mapping, problem.count, problem.format()) +
         compact_start_bytes(plan).on_device;
}

/// Of more particles than the finder can number, it takes only groups that are short beside a slab.
std::optional<std::string> beyond_compact_halos(const Plan& plan) {
  constexpr double kPercolating = 0.3;
  const OutputConfig& output = plan.config.output;
  if (!output.halos || plan.problem.count <= kMostSortable) return std::nullopt;
  const auto limit = [&](const char* key, const char* what) {
    return fmt::format("output.{}: more than {} compact particles have only {}", key, kMostSortable,
                       what);
  };
  if (output.merger_trees || output.subhalos || output.halo_masses) {
    return limit(output.merger_trees ? "merger_trees"
                 : output.subhalos   ? "subhalos"
                                     : "halo_masses",
                 "groups, as output.halos gives");
  }
  if (output.linking_length <= kPercolating) return std::nullopt;
  return limit("linking_length", "linking lengths of up to 0.3");
}

}  // namespace

std::uint64_t least_bytes(const Plan& plan, const Pipeline& pipeline, Purpose purpose) {
  const std::uint64_t at_start = start_bytes(plan, pipeline.mapping());
  if (purpose != Purpose::run) return at_start;
  return std::max(at_start, pipeline.bytes_for(own_part(plan.problem, starting_capacity(plan))));
}

std::uint64_t peak_bytes(const Plan& plan, const Pipeline& pipeline, Purpose purpose) {
  const std::uint64_t at_start = start_bytes(plan, pipeline.mapping());
  if (purpose != Purpose::run) return at_start;
  const Problem part = own_part(plan.problem, starting_capacity(plan));
  const std::unique_ptr<Propagator> propagator = make_propagator(plan);
  const ForceTerms terms = make_force_terms(plan);
  const ColumnSpecs columns = declared_columns(*propagator, terms);
  const std::uint64_t for_ranks =
      plan.ranks().are_several() ? Migration::bytes_for(plan.problem, part.format().with(columns))
                                 : 0;
  return std::max(at_start, pipeline.bytes_for(part, columns) + for_ranks +
                                propagator->device_bytes() +
                                plan.input->orbit.host->tables().bytes() +
                                Forces::bytes_for(part, terms, plan.config) +
                                Observers::bytes_for(plan, part.count));
}

std::uint64_t host_bytes(const Plan& plan, Purpose purpose) {
  return std::max(compact_start_bytes(plan).on_host,
                  purpose == Purpose::run ? Observers::host_bytes_for(plan) : 0);
}

void require_peak_memory(const Plan& plan, const Pipeline& pipeline, Purpose purpose,
                         Device& device) {
  const std::uint64_t on_host = host_bytes(plan, purpose);
  const bool is_host = device.kind() == DeviceKind::cpu;
  require_memory(plan, peak_bytes(plan, pipeline, purpose) + (is_host ? on_host : 0), device);
  if (!is_host && on_host > 0) require_memory(plan, on_host, *open_cpu());
}

void require_memory(const Plan& plan, std::uint64_t needed, Device& device,
                    std::string_view qualifier) {
  const bool is_gpu = device.kind() == DeviceKind::gpu;
  const std::uint64_t free = device.free_bytes() / (is_gpu ? 1 : node_ranks(plan.ranks()).count);
  if (needed <= free) return;
  const Config& config = plan.config;
  refuse(
      "the run is too large for the memory: {} particles ({}){}{} need {}{}{}, and the {} has {} "
      "free{}",
      plan.problem.count,
      config.input             ? config.input->file.string()
      : config.zoom            ? "zoom.refine; a lower zoom.exact_side needs less"
      : config.generates_lpt() ? "generate.per_side"
                               : "generate.count",
      config.gravity.mesh ? fmt::format(" with gravity.mesh = {}", *config.gravity.mesh) : "",
      config.lightcone && config.lightcone->nside
          ? fmt::format(" and lightcone.nside = {}", *config.lightcone->nside)
          : "",
      qualifier, format_bytes(needed), plan.ranks().are_several() ? " on a rank" : "",
      is_gpu ? "GPU" : "host", format_bytes(free), plan.problem.is_periodic() ? kMoreRanks : "");
}

std::optional<std::string> beyond_limits(const Plan& plan, int ranks, bool with_halos) {
  const Problem& problem = plan.problem;
  if (ranks > 1 && !problem.is_periodic()) {
    return fmt::format(
        "an isolated run stays on one rank, and this one has {}: start it without mpirun", ranks);
  }
  if (problem.is_compact()) {
    if (ranks > 1) return "particles.precision: \"compact\" particles stay on one rank";
    if (!with_halos) return beyond_compact_halos(plan);
  }
  with_halos = with_halos || plan.config.output.halos;
  const bool is_mesh = problem.method == Method::periodic_mesh;
  const std::int64_t most = is_mesh && !with_halos ? kMostSlots : kMostSortable;
  // The last rank's shares are the largest.
  if (starting_capacity(plan.shared_among({ranks - 1, ranks})) < most + (ranks == 1 ? 1 : 0))
    return std::nullopt;
  return fmt::format("{}{} particles are too many: the limit is {}{}{}",
                     is_mesh && with_halos ? "output.halos: " : "", problem.count, most,
                     problem.is_periodic() ? " on a rank" : "",
                     problem.is_periodic() ? kMoreRanks : "");
}

std::string format_bytes(std::uint64_t bytes) {
  const auto amount = static_cast<double>(bytes);
  return amount < 1e9 ? fmt::format("{:.1f} MB", amount / 1e6)
                      : fmt::format("{:.2f} GB", amount / 1e9);
}

}  // namespace gpusim
