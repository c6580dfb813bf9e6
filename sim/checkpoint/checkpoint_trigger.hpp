#pragma once

#include <cstdint>

#include "io/config/config.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// What a run does between two steps. Each includes the one before it.
enum class Pause {
  none,
  check,  ///< That the particles are finite.
  save,
  stop
};

/// Decides when a run saves and when it stops. It reads the clock only a few times in a second, and
/// then waits for the device, so that the host never queues much more work than that.
class CheckpointTrigger {
 public:
  CheckpointTrigger(const CheckpointConfig& config, Device& device, std::int64_t particles,
                    const Ranks& ranks);

  /// Call it once for each step. All ranks get the longest pause that any of them needs.
  Pause after(std::int64_t steps_done) { return after(steps_done, steps_done - 1); }

  /// Likewise, where the last call was after `steps_before`.
  Pause after(std::int64_t steps_done, std::int64_t steps_before);

  /// Call it after each checkpoint, with the time that this took.
  void saved(double seconds);

 private:
  Pause by_the_clock();

  CheckpointConfig config_;
  Device* device_;
  Ranks ranks_;
  std::int64_t lap_steps_ = 1;  ///< From one reading of the clock to the next.
  std::int64_t steps_to_go_ = 1;
  double longest_lap_s_ = 0;  ///< With the outputs in it.
  double save_s_;
  Stopwatch lap_, since_check_, since_save_;
};

}  // namespace gpusim
