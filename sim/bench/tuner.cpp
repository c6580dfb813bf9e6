#include "sim/bench/tuner.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "kernels/ops/particle_copy.hpp"
#include "kernels/ops/readout.hpp"
#include "sim/bench/trial.hpp"

namespace gpusim {
namespace {

constexpr int kRepeats = 3;
/// A variant must beat the one in hand by more than the noise.
constexpr double kWorthwhile = 0.98;

/// The side, in cells, of a corner of the box that is quick to step and still fills the device.
int sample_side(const Problem& problem, DeviceKind kind) {
  const double most = kind == DeviceKind::gpu ? 0x1p24 : 0x1p18;
  const auto items = static_cast<double>(std::max(problem.count, problem.mesh.cells()));
  const auto tiles =
      static_cast<int>(problem.mesh.side * std::cbrt(most / items) / kTileSide + 1e-6);
  return std::min(std::max(tiles, 1) * kTileSide, problem.mesh.side);
}

/// A pipeline may take `run_room` bytes for the whole run, and `copy_room` to change the layout.
Pipeline fastest_on(const Job& job, const Problem& problem, const ParticleStore& sample,
                    std::uint64_t run_room, std::uint64_t copy_room) {
  const Config& config = job.setup.config;
  const std::int64_t forces = *config.time.steps + 1;
  TrialRunner trials(job, problem, sample, kRepeats);
  Pipeline best = job.pipeline;
  if (!trials.fits(best)) return best;
  const auto step_ms = [&](const Pipeline& pipeline) {
    trials.run(pipeline);  // The first ordering counts, so the code must already be loaded.
    return trials.run(pipeline).step_ms(forces);
  };

  double best_ms = step_ms(best);
  for (const std::string& stage : stage_keys()) {
    // The particles have been converted by now.
    if (config.pipeline.variants.contains(stage) || stage == ConvertStage::kKey) continue;
    for (const Variant& variant : list_variants(stage, best.kind())) {
      if (variant.slow || variant.name == job.pipeline[stage].name) continue;
      const Pipeline candidate = best.with(stage, variant.name);
      const std::uint64_t copy_bytes = ParticleStore::bytes_for(
          candidate.mapping(), job.problem.count, problem.has_mass_array());
      if (!trials.fits(candidate) || candidate.bytes_for(job.problem) > run_room ||
          (stage == kLayoutKey && copy_bytes > copy_room)) {
        continue;
      }
      if (const double ms = step_ms(candidate); ms < kWorthwhile * best_ms) {
        best = candidate;
        best_ms = ms;
      }
    }
  }
  return best;
}

}  // namespace

void tune(Job& job, ParticleStore& particles, const Log& log) {
  const bool with_mass = job.problem.has_mass_array();
  const std::uint64_t free = job.device->free_bytes() / 20 * 19;
  {
    // The corner, taken as a periodic box of its own, has the same particles to a cell.
    const MeshGeometry& whole = job.problem.mesh;
    const int side = sample_side(job.problem, job.device->kind());
    Problem problem = job.problem;
    problem.mesh = MeshGeometry(side, double{whole.box} * side / whole.side);
    const ParticleStore sample = corner_sample(particles, problem.mesh.box, with_mass);
    if (sample.count() == 0) {
      return log.warn(
          "pipeline.tune: the sampled corner of the box is empty; keeping the defaults");
    }
    problem.count = sample.count();
    problem.total_quanta = sum_quanta(sample, problem.masses);
    log.note(fmt::format("tuning on {} particles in {}^3 cells", problem.count, side));
    job.pipeline = fastest_on(job, problem, sample, free + particles.bytes(), free);
  }
  if (&job.pipeline.mapping() != &particles.mapping()) {
    particles = in_layout(particles, job.pipeline.mapping(), with_mass);
  }
}

}  // namespace gpusim
