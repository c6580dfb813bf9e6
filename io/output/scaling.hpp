#pragma once

#include <string_view>

namespace gpusim {

/// The powers of a, h and the base units that make a stored value physical.
struct Scaling {
  double a = 0;
  double h = 0;
  double length = 0;
  double mass = 0;
  double velocity = 0;
  /// pynbody takes the unit from this alone, and otherwise from those of position and velocity.
  std::string_view for_pynbody{};
};

inline constexpr Scaling kComovingLength{.a = 1, .h = -1, .length = 1};
inline constexpr Scaling kMassScaling{.h = -1, .mass = 1};

}  // namespace gpusim
