#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "sim/batch/checkpoints.hpp"
#include "sim/batch/pacer.hpp"
#include "sim/run/growth_integrator.hpp"
#include "sim/run/reporter.hpp"

namespace gpusim {

/// Takes particles from the start time to the end, and writes the outputs on the way.
class Simulation {
 public:
  /// Allocates all that the run needs. `job` must outlive it.
  Simulation(const Job& job, ParticleStore particles, StageClock& clock, const Log& log);

  /// Zero where they are adaptive.
  [[nodiscard]] std::int64_t planned_steps() const {
    return is_adaptive() ? 0 : leapfrog_.schedule().steps();
  }
  [[nodiscard]] const RunState& state() const { return state_; }

  /// The evaluations inside the loop's clock, once it has run.
  [[nodiscard]] std::int64_t forces() const { return state_.step + (growth_steps_ ? 0 : 1); }

  /// Makes run() go on from a checkpoint's state. The particles must be that checkpoint's.
  void restore(RunState state) { state_ = std::move(state); }

  /// Returns false if it had to stop early, with a checkpoint.
  bool run(const OutputFolder& folder, Checkpoints& checkpoints, Progress& progress);

  /// Of every particle's id, position and velocity.
  std::uint64_t state_hash();

 private:
  [[nodiscard]] bool is_adaptive() const { return job_->setup.config.time.accuracy.has_value(); }
  bool kick_drift_kick(const OutputFolder& folder, Checkpoints& checkpoints, Progress& progress);
  bool drift_kick_drift(const OutputFolder& folder, Checkpoints& checkpoints, Progress& progress);
  void take(Pause pause, Checkpoints& checkpoints, Progress& progress);
  LongestSteps choose_steps();
  void show(Progress& progress) const;

  const Job* job_;
  StageClock* clock_;
  Leapfrog leapfrog_;
  std::optional<GrowthIntegrator> growth_steps_;  ///< Takes the place of its steps.
  RunState state_;
  Stepper stepper_;
  FoldRoom room_;
  Reporter reporter_;
  Pacer pacer_;
};

}  // namespace gpusim
