#include "sim/drivers/bench/tuner.hpp"

#include <algorithm>
#include <cmath>
#include <exception>

#include <fmt/format.h>

#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/particles/slabs.hpp"
#include "sim/checkpoint/stop_request.hpp"
#include "sim/drivers/bench/trial.hpp"

namespace gpusim {
namespace {

constexpr Effort kTunerEffort{.least_repeats = 3, .seconds = 0.1};

/// Of the time until a limit. The rest is the run's.
constexpr double kMostShareOfTime = 0.2;

struct TuningEnded : std::exception {};

/// The side, in cells, of a corner of the box that is quick to step and still fills the device.
int sample_side(const Problem& problem, DeviceKind kind) {
  const double most = kind == DeviceKind::gpu ? 0x1p24 : 0x1p18;
  const auto items = static_cast<double>(std::max(problem.count, problem.mesh.cells()));
  const auto tiles =
      static_cast<int>(problem.mesh.side * std::cbrt(most / items) / kTileSide + 1e-6);
  // The first rank does the tuning, and has only its slab.
  const auto slab = static_cast<int>(problem.ranks.share(problem.mesh.side).count / 2 * 2);
  return std::min({std::max(tiles, 1) * kTileSide, std::max(slab, kTileSide), problem.mesh.side});
}

/// Whether the tuner may choose a stage's variant. The particles have been converted by then.
bool is_open(const Job& job, const std::string& stage) {
  return stage_acts(stage, job.plan.problem) && stage != ConvertStage::kKey &&
         !job.plan.config.pipeline.variants.contains(stage);
}

/// A smaller problem of the same kind. It changes `problem` to suit.
ParticleStore take_sample(const ParticleStore& particles, Problem& problem) {
  const DeviceKind kind = particles.device().kind();
  if (!problem.is_periodic()) {
    problem.count =
        std::min<std::int64_t>(problem.count, kind == DeviceKind::gpu ? 1 << 17 : 1 << 12);
    ParticleStore first_rows(particles.device(), particles.mapping(), problem.count,
                             problem.format());
    copy_particles(particles, problem.count, first_rows);
    copy_declared_columns(particles, first_rows);
    return first_rows;
  }
  // A corner, stretched to fill the box, has the same particles to a cell.
  const MeshGeometry whole = problem.mesh;
  const int side = sample_side(problem, kind);
  problem.lattice_side = problem.lattice_side * side / whole.side;
  const float stretch = static_cast<float>(whole.side) / static_cast<float>(side);
  problem.mesh = MeshGeometry(side, whole.box);
  problem.cutoff *= stretch;
  for (float& radius : problem.softening.radii) radius *= stretch;
  ParticleStore corner = corner_sample(particles, problem.mesh, stretch);
  problem.count = corner.count();
  problem.compact = corner.format().compact;
  problem.ranks = {};
  return corner;
}

/// Keeps the fastest so far in job.pipeline, and throws TuningEnded if it has to stop. A pipeline
/// may take `run_room` bytes for the whole run, and `copy_room` to change the layout.
void find_fastest(Job& job, const Problem& problem, const ParticleStore& sample,
                  std::uint64_t run_room, std::uint64_t copy_room) {
  const std::int64_t forces = planned_forces(job.plan);
  TrialRunner trials(job.plan, problem, sample, kTunerEffort);
  const Problem part = own_part(job.plan.problem, starting_capacity(job.plan));
  const Pipeline usual = job.pipeline;
  Pipeline& best = job.pipeline;
  if (!trials.fits(best)) return;
  const double most_ms = 1000 * kMostShareOfTime * seconds_left(job.plan.config.checkpoint);
  trials.before_each_step([most_ms, watch = Stopwatch()] {
    if (is_stop_requested() || watch.ms() > most_ms) throw TuningEnded();
  });
  const auto step = [&](const Pipeline& pipeline) {
    trials.run(pipeline);  // The first ordering counts, so the code must already be loaded.
    return trials.run(pipeline).step(forces);
  };

  Estimate best_step = step(best);
  for (const std::string& stage : stage_keys()) {
    if (!is_open(job, stage)) continue;
    for (const Variant& variant : list_variants(stage, best.kind())) {
      if (variant.slow || variant.name == usual[stage].name) continue;
      const Pipeline candidate = best.with(stage, variant.name);
      const std::uint64_t copy_bytes =
          ParticleStore::bytes_for(candidate.mapping(), part.count, part.format());
      if (!trials.fits(candidate) || candidate.bytes_for(part) > run_room ||
          (stage == kLayoutKey && copy_bytes > copy_room)) {
        continue;
      }
      if (const Estimate own = step(candidate); is_faster(own, best_step)) {
        best = candidate;
        best_step = own;
      }
    }
  }
}

void tune_alone(Job& job, const ParticleStore& particles, const Log& log) {
  const std::uint64_t free = job.device->free_bytes() / 20 * 19;
  Problem problem = job.plan.problem;
  const ParticleStore sample = take_sample(particles, problem);
  if (sample.count() == 0) {
    return log.warn("pipeline.tune: the sampled corner of the box is empty; keeping the defaults");
  }
  problem.total_fixed_mass = sum_fixed_mass(sample, problem.masses);
  log.note(fmt::format("tuning on {} particles", problem.count));
  try {
    find_fastest(job, problem, sample, free + particles.bytes(), free);
  } catch (const TuningEnded&) {
    log.note(fmt::format("tuning ends early, {}, with the fastest pipeline so far",
                         is_stop_requested() ? "on a signal" : "to leave time for the run"));
  }
}

}  // namespace

bool has_keys_to_tune(const Job& job) {
  return std::any_of(stage_keys().begin(), stage_keys().end(),
                     [&](const std::string& stage) { return is_open(job, stage); });
}

void tune(Job& job, ParticleStore& particles, const Log& log) {
  const Ranks& ranks = job.plan.problem.ranks;
  if (ranks.is_first()) tune_alone(job, particles, log);
  for (const auto& [stage, name] : job.pipeline.names()) {
    job.pipeline = job.pipeline.with(stage, ranks.gather(name).front());
  }
  if (&job.pipeline.mapping() != &particles.mapping()) {
    particles = in_layout(particles, job.pipeline.mapping());
  }
}

}  // namespace gpusim
