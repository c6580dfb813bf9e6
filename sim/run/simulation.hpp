#pragma once

#include <cstdint>
#include <optional>

#include "io/output/output_folder.hpp"
#include "io/output/progress.hpp"
#include "kernels/backend/fold.hpp"
#include "sim/run/force_check.hpp"
#include "sim/run/job.hpp"
#include "sim/run/leapfrog.hpp"
#include "sim/run/snapshots.hpp"
#include "sim/run/stepper.hpp"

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

  void run(const OutputFolder& folder, Progress& progress);

  /// Of every particle's id, position and velocity.
  std::uint64_t state_hash();

 private:
  [[nodiscard]] bool is_adaptive() const { return job_->setup.config.time.accuracy.has_value(); }
  [[nodiscard]] const Schedule::Output* due_output() const;
  LongestSteps choose_steps();
  void show(Progress& progress) const;

  /// Writes what is due at the state's time, outside the loop's clock. It changes no particle.
  void report(const OutputFolder& folder, Progress& progress);
  void check_forces(const ReadoutSource& source);
  void write_snapshot(const std::filesystem::path& file, double time, const ReadoutSource& source);
  void require_finite();

  const Job* job_;
  StageClock* clock_;
  const Log* log_;
  Leapfrog leapfrog_;
  RunState state_;
  Stepper stepper_;
  FoldRoom room_;
  std::optional<ForceCheck> force_check_;
  std::optional<Snapshots> snapshots_;
  Stopwatch since_diagnostics_written_;
};

}  // namespace gpusim
