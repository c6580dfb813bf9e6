#pragma once

#include "io/universe.hpp"

namespace gpusim {

/// Readers of trees take Mpc/h, 1e10 Msun/h and km/s for granted, so the trees are in those. A
/// static run that knows only G keeps its own.
struct TreeUnits {
  explicit TreeUnits(const Universe& of_run);

  [[nodiscard]] double time(double of_run) const {
    return universe.cosmology ? of_run : of_run * length / velocity;
  }

  double length = 1, mass = 1, velocity = 1;  ///< The run's units, in the trees'.
  Universe universe;                          ///< In the trees' units.
};

}  // namespace gpusim
