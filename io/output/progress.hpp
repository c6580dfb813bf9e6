#pragma once

#include <chrono>
#include <cstdint>
#include <ostream>

#include "io/output/time_left.hpp"

namespace gpusim {

/// A bar with the time left on a terminal; occasional plain lines in a log.
class Progress {
 public:
  /// `steps` is zero where their number is not known.
  Progress(std::ostream& stream, bool is_terminal, std::int64_t steps, bool comoving);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  /// Cheap enough to call after every step. `time` is the simulation's.
  void update(std::int64_t steps_done, double time);

  /// Likewise, where `fraction` of the run is done and the number of steps is not known.
  void update(std::int64_t steps_done, double time, double fraction);

  /// Takes the bar off the terminal, so that another line can be printed.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  std::ostream* stream_;
  bool is_terminal_;
  std::int64_t steps_;
  bool comoving_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_shown_ = started_;
  std::int64_t last_tenth_ = -1;
  bool bar_is_shown_ = false;
  TimeLeft time_left_;
};

}  // namespace gpusim
