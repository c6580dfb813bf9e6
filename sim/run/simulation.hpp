#pragma once

#include <cstdint>
#include <optional>

#include "io/output/output_folder.hpp"
#include "io/output/progress.hpp"
#include "sim/run/job.hpp"
#include "sim/run/leapfrog.hpp"
#include "sim/run/snapshots.hpp"
#include "sim/run/stepper.hpp"

namespace gpusim {

/// Takes particles from the start time to the end, and writes the snapshots on the way.
class Simulation {
 public:
  /// Allocates all that the run needs. `job` must outlive it.
  Simulation(const Job& job, ParticleStore particles, StageClock& clock, const Log& log);

  [[nodiscard]] std::int64_t steps() const { return leapfrog_.schedule().steps(); }

  void run(const OutputFolder& folder, Progress& progress);

  /// Of every particle's id, position and velocity.
  std::uint64_t state_hash();

 private:
  void write_snapshot(const std::filesystem::path& file, const Schedule::Output& output,
                      float kick);
  void require_finite(std::int64_t step);

  const Job* job_;
  StageClock* clock_;
  const Log* log_;
  Leapfrog leapfrog_;
  Stepper stepper_;
  std::optional<Snapshots> snapshots_;
};

}  // namespace gpusim
