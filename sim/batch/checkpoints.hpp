#pragma once

#include <filesystem>
#include <optional>

#include "io/output/output_folder.hpp"
#include "sim/batch/checkpoint.hpp"

namespace gpusim {

/// The checkpoints of one run: it writes them, and keeps the newest two. Every argument of the
/// constructor must outlive it. Its calls are collective.
class Checkpoints {
 public:
  /// `wall` has run since this process took the run up.
  Checkpoints(const Job& job, const OutputFolder& folder, StageClock& clock, const Stopwatch& wall,
              const Log& log)
      : job_(job), folder_(folder), clock_(clock), wall_(wall), log_(log) {}

  /// Call one of these first.
  void start_from(const ParticleStore& initial) { start_hash_ = start_hash(job_, &initial); }
  void start_from(const Checkpoint& checkpoint);

  /// Between two steps.
  void save(const RunState& state, Workspace& work);

  /// Up to now.
  [[nodiscard]] RunHistory history() const;

 private:
  const Job& job_;
  const OutputFolder& folder_;
  StageClock& clock_;
  const Stopwatch& wall_;
  const Log& log_;
  std::uint64_t start_hash_ = 0;
  std::optional<std::uint64_t> labels_hash_;  ///< Found when it is first needed.
  RunHistory earlier_;                        ///< Of the processes before this one.
  std::filesystem::path newest_;              ///< That is known to be sound.
};

}  // namespace gpusim
