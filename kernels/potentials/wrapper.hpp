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

/// What a wrapper's tables give at one time.
template <class Real>
struct alignas(16) Placement {
  Real centre[3], scale = 1;
  Real velocity[3] = {}, growth = 0;  ///< The derivatives of those.
  Real pull[3] = {};                  ///< A uniform acceleration,
  Real rate2 = 0;                     ///< the largest of the tables',
  Real jerk[3] = {};                  ///< the pull's derivative,
  Real swerve = 0;                    ///< and the size of the centre's acceleration.
};

struct Wrapper {
  int first_shape = 0, shapes = 0;
  TimeTable path, scale, pull;  ///< Any may be empty.
  Harmonics harmonics;
  double centre[3] = {};  ///< Without a path.
  double pattern_speed = 0;

  template <class Real>
  [[nodiscard]] GPUSIM_HD Placement<Real> placed(const CubicPiece* pieces, double time) const {
    Placement<Real> at{};
    const auto read = [&](const TimeTable& table) {
      const Interpolated<Real> found = interpolate<Real>(table.piece_at(pieces, time), time);
      at.rate2 = found.rate2 > at.rate2 ? found.rate2 : at.rate2;
      return found;
    };
    if (path.count > 0) {
      const Interpolated<Real> found = read(path);
      GPUSIM_UNROLL
      for (int i = 0; i < 3; ++i) at.centre[i] = found.value[i], at.velocity[i] = found.slope[i];
      const Real* a = found.curvature;
      at.swerve = std::sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2]);
    } else {
      GPUSIM_UNROLL
      for (int i = 0; i < 3; ++i) at.centre[i] = static_cast<Real>(centre[i]);
    }
    if (scale.count > 0) {
      const Interpolated<Real> found = read(scale);
      at.scale = found.value[0], at.growth = found.slope[0];
    }
    if (pull.count > 0) {
      const Interpolated<Real> found = read(pull);
      GPUSIM_UNROLL
      for (int i = 0; i < 3; ++i) at.pull[i] = found.value[i], at.jerk[i] = found.slope[i];
    }
    return at;
  }
};

}  // namespace gpusim::potentials
