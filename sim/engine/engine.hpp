#pragma once

#include <cstdint>
#include <memory>

#include "sim/engine/job.hpp"
#include "sim/engine/propagator.hpp"
#include "sim/engine/readout.hpp"

namespace gpusim {

/// Takes particles through time. It knows no files, and every call that works is collective.
class Engine {
 public:
  /// With the job's propagator and force terms, and `more_terms`. `job` must outlive it.
  Engine(const Job& job, ParticleStore particles, StageClock& clock,
         const ForceTerms& more_terms = {});

  /// With gravity alone, for any problem.
  Engine(const Problem& whole, ParticleStore particles, const Pipeline& pipeline, StageClock& clock,
         std::unique_ptr<Propagator> propagator);

  [[nodiscard]] Moment now() const { return propagator_->now(); }
  [[nodiscard]] bool is_done() const { return now().is_end; }

  /// Without `stops_at`, the positions can be read after it.
  void step(const StopsAt& stops_at = [](const Moment&) { return true; });

  /// Whether observe() can meet that need now. At an output time it can, if the run stopped there.
  [[nodiscard]] bool offers(Need need) const { return propagator_->offers(need); }

  /// It stops the loop's clock, and changes no bit of the run.
  Readout observe(Need need);

  [[nodiscard]] Propagator& propagator() { return *propagator_; }
  [[nodiscard]] const Propagator& propagator() const { return *propagator_; }
  [[nodiscard]] Domain& domain() { return domain_; }
  [[nodiscard]] const FoldScratch& sums() const { return sums_; }

 private:
  Domain domain_;
  Forces forces_;
  FoldScratch sums_;
  std::unique_ptr<Propagator> propagator_;
  bool has_potentials_ = false;
};

/// Throws if a position or a velocity is not finite.
void require_finite(const FoldScratch& sums, const ParticleStore& particles, std::int64_t step);

/// Of every particle's id, and its position and velocity as they are stored.
std::uint64_t state_hash(const Plan& plan, Workspace& work);

/// What the engine and its job know of a run's timings: all but the times.
TimingReport describe_run(const Job& job, Engine& engine);

}  // namespace gpusim
