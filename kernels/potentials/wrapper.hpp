#pragma once

#include "kernels/potentials/component.hpp"
#include "kernels/potentials/harmonics.hpp"
#include "kernels/potentials/time_table.hpp"

// A wrapper moves and scales any potential. It also holds the two kinds that need tables of their
// own, so that the kernels of a host without tables know nothing of them.

namespace gpusim::potentials {

/// A component within a wrapper, about the wrapper's centre.
struct Shape {
  Component<double> exact;
  Component<float> single;

  template <class Real>
  [[nodiscard]] GPUSIM_HD const Component<Real>& in() const {
    if constexpr (std::is_same_v<Real, float>) {
      return single;
    } else {
      return exact;
    }
  }
};

struct Wrapper {
  int first_shape = 0, shapes = 0;
  TimeTable path, scale, pull;  ///< Any may be empty.
  Harmonics harmonics;
  double centre[3] = {};  ///< Without a path.
  double pattern_speed = 0;
};

}  // namespace gpusim::potentials
