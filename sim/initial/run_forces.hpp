#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "sim/initial/smoothing.hpp"

namespace gpusim {

/// What will act on a generated system as its run starts. By default that is its own Newtonian
/// gravity.
struct RunForces {
  using Vector = std::array<double, 3>;

  struct Host {
    std::string table;  ///< As "external.NAME".
    Vector centre{}, velocity{};
    /// In the run's units. Empty for a program's own kind, which only the device can evaluate.
    std::function<Vector(const Vector& position)> acceleration{};
  };

  bool has_self_gravity = true;
  std::array<Smoothing, 4> softening{};  ///< By particle type.
  std::vector<Host> hosts{};
  double duration = 0;  ///< Of the run.

  /// A pair takes the larger of its two softenings.
  [[nodiscard]] const Smoothing& between(int type, int other) const {
    return softening.at(softening.at(type).length >= softening.at(other).length ? type : other);
  }
};

}  // namespace gpusim
