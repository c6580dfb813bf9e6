#include "sim/checkpoint/checkpoint_trigger.hpp"

#include <algorithm>

#include "sim/checkpoint/stop_request.hpp"

namespace gpusim {
namespace {

constexpr double kLapSeconds = 0.05;
constexpr double kCheckSeconds = 1;
/// Assumed until a checkpoint has been timed: 24 bytes at 200 MB/s.
constexpr double kSaveSecondsOfParticle = 24 / 200e6;

}  // namespace

CheckpointTrigger::CheckpointTrigger(const CheckpointConfig& config, Device& device,
                                     std::int64_t particles, const Ranks& ranks)
    : config_(config),
      device_(&device),
      ranks_(ranks),
      save_s_(kSaveSecondsOfParticle * static_cast<double>(particles)) {}

Pause CheckpointTrigger::after(std::int64_t steps_done, std::int64_t steps_before) {
  const Pause timed = --steps_to_go_ == 0 ? by_the_clock() : Pause::none;
  const bool is_counted = config_.every_steps > 0 &&
                          steps_done / config_.every_steps > steps_before / config_.every_steps;
  const Pause own = is_stop_requested() ? Pause::stop
                    : is_counted        ? std::max(timed, Pause::save)
                                        : timed;
  return static_cast<Pause>(ranks_.max(static_cast<std::uint64_t>(own)));
}

Pause CheckpointTrigger::by_the_clock() {
  device_->synchronize();
  const double lap_s = lap_.ms() / 1000;
  lap_ = {};
  if (lap_s < kLapSeconds) lap_steps_ *= 2;
  if (lap_s > 4 * kLapSeconds) lap_steps_ = std::max<std::int64_t>(lap_steps_ / 2, 1);
  steps_to_go_ = lap_steps_;
  longest_lap_s_ = std::max(longest_lap_s_, lap_s);

  if (seconds_left(config_) < 2 * (longest_lap_s_ + save_s_)) return Pause::stop;
  if (config_.every_minutes > 0 && since_save_.ms() >= 60'000 * config_.every_minutes) {
    return Pause::save;
  }
  if (since_check_.ms() < 1000 * kCheckSeconds) return Pause::none;
  since_check_ = {};
  return Pause::check;
}

void CheckpointTrigger::saved(double seconds) {
  save_s_ = seconds;
  since_save_ = {};
}

}  // namespace gpusim
