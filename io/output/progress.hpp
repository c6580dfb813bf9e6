#pragma once

#include <chrono>
#include <cstdint>
#include <ostream>

namespace gpusim {

/// A bar with the time left on a terminal; occasional plain lines in a log.
class Progress {
 public:
  Progress(std::ostream& stream, bool is_terminal, std::int64_t steps, bool comoving);

  /// Cheap enough to call after every step. `time` is the simulation's.
  void update(std::int64_t steps_done, double time);

  /// Takes the bar off the terminal, so that another line can be printed.
  void clear();
};

}  // namespace gpusim
