#pragma once

#include "kernels/potentials/wrapper.hpp"

namespace gpusim::potentials {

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

/// Those of several times, laid out for a CPU's vectors. Without rates, `rate2` and `swerve` are 0.
template <class Real, int kLanes, bool kWithRates>
class Placements {
 public:
  GPUSIM_HD Placements(const Wrapper& wrapper, const CubicPiece* pieces, const double* times) {
    for (int lane = 0; lane < kLanes; ++lane) scale_[0][lane] = 1;
    if (wrapper.path.count > 0) {
      read<true>(wrapper.path, pieces, times, centre_, velocity_);
    } else {
      GPUSIM_UNROLL
      for (int i = 0; i < 3; ++i) {
        for (int lane = 0; lane < kLanes; ++lane)
          centre_[i][lane] = static_cast<Real>(wrapper.centre[i]);
      }
    }
    if (wrapper.scale.count > 0) read<false>(wrapper.scale, pieces, times, scale_, growth_);
    if (wrapper.pull.count > 0) read<false>(wrapper.pull, pieces, times, pull_, jerk_);
  }

  GPUSIM_HD Placement<Real> operator[](int lane) const {
    return {{centre_[0][lane], centre_[1][lane], centre_[2][lane]},
            scale_[0][lane],
            {velocity_[0][lane], velocity_[1][lane], velocity_[2][lane]},
            growth_[0][lane],
            {pull_[0][lane], pull_[1][lane], pull_[2][lane]},
            rate2_[lane],
            {jerk_[0][lane], jerk_[1][lane], jerk_[2][lane]},
            swerve_[lane]};
  }

 private:
  template <int kColumns>
  using Columns = Real[kColumns][kLanes];

  /// The times nearly always lie in one piece, and that loop is vectorised.
  template <bool kIsPath, int kColumns>
  GPUSIM_HD void read(const TimeTable& table, const CubicPiece* pieces, const double* times,
                      Columns<kColumns>& values, Columns<kColumns>& slopes) {
    const CubicPiece& first = table.piece_at(pieces, times[0]);
    if constexpr (kLanes > 1) {
      int inside = 0;
      for (int lane = 0; lane < kLanes; ++lane)
        inside += int{times[lane] >= first.start} & int{times[lane] < first.end};
      if (inside < kLanes) {
        for (int lane = 0; lane < kLanes; ++lane)
          take<kIsPath>(lane, table.piece_at(pieces, times[lane]), times[lane], values, slopes);
        return;
      }
    }
    for (int lane = 0; lane < kLanes; ++lane)
      take<kIsPath>(lane, first, times[lane], values, slopes);
  }

  template <bool kIsPath, int kColumns>
  GPUSIM_HD void take(int lane, const CubicPiece& piece, double time, Columns<kColumns>& values,
                      Columns<kColumns>& slopes) {
    const Interpolated<Real> found = interpolate<Real>(piece, time);
    GPUSIM_UNROLL
    for (int i = 0; i < kColumns; ++i)
      values[i][lane] = found.value[i], slopes[i][lane] = found.slope[i];
    if constexpr (kWithRates) {
      rate2_[lane] = found.rate2 > rate2_[lane] ? found.rate2 : rate2_[lane];
      const Real* a = found.curvature;
      if constexpr (kIsPath) swerve_[lane] = std::sqrt(a[0] * a[0] + a[1] * a[1] + a[2] * a[2]);
    }
  }

  Columns<3> centre_{}, velocity_{}, pull_{}, jerk_{};
  Columns<1> scale_{}, growth_{};
  Real rate2_[kLanes] = {}, swerve_[kLanes] = {};
};

template <class Real>
Placement<Real> placed_at(const Wrapper& wrapper, const CubicPiece* pieces, double time) {
  return Placements<Real, 1, true>(wrapper, pieces, &time)[0];
}

}  // namespace gpusim::potentials
