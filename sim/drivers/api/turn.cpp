#include "sim/drivers/api/turn.hpp"

std::recursive_timed_mutex& gpusim::api::turn_mutex() {
  static std::recursive_timed_mutex mutex;
  return mutex;
}
