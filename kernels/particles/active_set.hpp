#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// The particles whose individual steps end at one moment: those on a level or any deeper one. A
/// step on level n is the long step over 2^n. The default is all particles.
struct ActiveSet {
  const std::uint8_t* levels = nullptr;  ///< By slot.
  int least_level = 0;
  std::int64_t count = 0;                ///< Of this rank's, unless it is all of them.
  const std::uint32_t* slots = nullptr;  ///< In no order, if they are few enough to be listed.
  bool may_refit = false;  ///< The particles have moved so little that a tree may keep its leaves.

  [[nodiscard]] GPUSIM_HD bool is_all() const { return levels == nullptr; }
  [[nodiscard]] GPUSIM_HD bool has(std::int64_t slot) const {
    return is_all() || levels[slot] >= least_level;
  }

  /// A pass over them visits so many of `all` slots, and asks has() of each.
  [[nodiscard]] GPUSIM_HD std::int64_t visits(std::int64_t all) const {
    return slots == nullptr ? all : count;
  }
  [[nodiscard]] GPUSIM_HD std::int64_t slot(std::int64_t visit) const {
    return slots == nullptr ? visit : slots[visit];
  }
};

}  // namespace gpusim
