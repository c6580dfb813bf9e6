#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// The particles whose individual steps end at one moment: those on a level or any deeper one. A
/// step on level n is the long step over 2^n. The default is all particles.
struct ActiveSet {
  const std::uint8_t* levels = nullptr;  ///< By slot.
  int least_level = 0;
  std::int64_t count = 0;  ///< Of this rank's, unless it is all of them.

  [[nodiscard]] GPUSIM_HD bool is_all() const { return levels == nullptr; }
  [[nodiscard]] GPUSIM_HD bool has(std::int64_t slot) const {
    return is_all() || levels[slot] >= least_level;
  }
};

}  // namespace gpusim
