#include "sim/engine/engine.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {

namespace {

ForceTerms terms_of(const Job& job, const ForceTerms& more) {
  ForceTerms terms = make_force_terms(job.plan);
  terms.insert(terms.end(), more.begin(), more.end());
  if (!terms.empty() && job.plan.problem.is_compact())
    refuse("particles.precision: \"compact\" particles take no force terms; set it to \"single\"");
  return terms;
}

}  // namespace

Engine::Engine(const Job& job, ParticleStore particles, StageClock& clock,
               const ForceTerms& more_terms)
    : domain_(job.plan.problem, std::move(particles), job.pipeline, clock),
      forces_(domain_, terms_of(job, more_terms), job.plan),
      sums_{*job.device, job.plan.problem.ranks},
      propagator_(make_propagator(job.plan)) {
  domain_.declare(declared_columns(*propagator_, forces_.terms()));
}

Engine::Engine(const Problem& whole, ParticleStore particles, const Pipeline& pipeline,
               StageClock& clock, std::unique_ptr<Propagator> propagator)
    : domain_(whole, std::move(particles), pipeline, clock),
      forces_(domain_),
      sums_{domain_.workspace().device, whole.ranks},
      propagator_(std::move(propagator)) {
  domain_.declare(declared_columns(*propagator_, forces_.terms()));
}

void Engine::step(const StopsAt& stops_at) {
  if (is_done()) throw std::logic_error("the run has reached time.end");
  propagator_->step({domain_, forces_, sums_}, stops_at);
  has_potentials_ = false;
  domain_.clock().set_step(now().step);
}

Readout Engine::observe(Need need) {
  const auto [kicks, velocity_time] = propagator_->synchronise({domain_, forces_, sums_}, need);
  domain_.clock().leave_loop();
  if (need >= Need::forces) forces_.make_exact();
  if (need == Need::potentials && !std::exchange(has_potentials_, true)) forces_.find_potentials();
  Moment moment = now();
  moment.velocity_time = velocity_time;
  return {moment, forces_.source(kicks), &domain_.workspace(), &forces_};
}

void require_finite(const FoldScratch& sums, const ParticleStore& particles, std::int64_t step) {
  if (const std::uint64_t count = count_non_finite(sums, particles)) {
    throw std::runtime_error(fmt::format(
        "by step {}, {} particles have velocities that are not finite: the steps are far too long",
        step, count));
  }
}

std::uint64_t state_hash(const Plan& plan, Workspace& work) {
  const ParticleStore& particles = work.particles;
  if (plan.labels->ids.empty()) {
    return plan.ranks().sum(hash_particles(particles, plan.labels->first_id));
  }

  const std::uint32_t* slot_of_row = index_rows(work);
  const Buffer<std::uint64_t> ids(work.device, std::min(particles.count(), kPieceRows),
                                  MemorySpace::staging);
  std::uint64_t hash = 0;
  for_each_piece(plan.ranks(), particles.count(), [&](std::int64_t first, std::int64_t rows) {
    std::ranges::copy(ids_of(plan, read_global_indices(particles, {first, rows})), ids.data());
    hash += hash_rows(particles, slot_of_row, first, rows, ids.data());
  });
  return plan.ranks().sum(hash);
}

TimingReport describe_run(const Job& job, Engine& engine) {
  const Ranks& ranks = job.plan.ranks();
  TimingReport report;
  report.device = kind_name(job.device->kind());
  report.device_name = job.device->name();
  report.threads = cpu_threads();
  report.particles = job.plan.problem.count;
  report.mesh = job.plan.config.gravity.mesh.value_or(0);
  report.steps = engine.now().step;
  report.forces = engine.propagator().evaluations();
  StepCounts counts = engine.propagator().counts(report.particles);
  report.particle_forces = counts.particle_forces;
  report.step_levels = std::move(counts.levels);
  report.state_hash = state_hash(job.plan, engine.domain().workspace());
  report.peak_device_bytes = ranks.max(job.device->peak_bytes());
  report.pipeline = job.pipeline.names();
  report.ranks = ranks.count;
  report.universe = job.plan.universe;
  report.start_time = job.plan.config.time.start.value_or(0);
  report.end_time = engine.now().time;
  return report;
}

}  // namespace gpusim
