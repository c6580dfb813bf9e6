#pragma once

#include <cmath>
#include <type_traits>

#include "layouts/particle.hpp"

namespace gpusim::potentials {

/// A cubic in the time since `start`, for each of three columns.
struct alignas(16) CubicPiece {
  double start, end;
  double exact[4][3];  ///< By ascending power.
  float single[4][3];

  /// The time in which the values change by their own size, within the piece. At each of its ends
  /// it is the least over all pieces of that time plus their distance, so that no step which is a
  /// share of it passes over a sudden change.
  double time_scale, time_scale_at_start, time_scale_at_end;

  template <class Real>
  [[nodiscard]] GPUSIM_HD Real coefficient(int power, int column) const {
    if constexpr (std::is_same_v<Real, float>) {
      return single[power][column];
    } else {
      return exact[power][column];
    }
  }
};

/// Consecutive pieces of an array. The first and the last go on beyond their ends.
struct TimeTable {
  int first = 0, count = 0;
  double start = 0;
  double pieces_per_time = 0;

  [[nodiscard]] GPUSIM_HD const CubicPiece& piece_at(const CubicPiece* all, double time) const {
    const CubicPiece* pieces = all + first;
    // Most tables are evenly spaced.
    const double place = (time - start) * pieces_per_time;
    const int guess = place > 0 ? (place < count ? static_cast<int>(place) : count - 1) : 0;
    if (time >= pieces[guess].start && time < pieces[guess].end) return pieces[guess];
    int low = 0;
    for (int high = count - 1; low < high;) {
      const int middle = (low + high) / 2;
      if (time < pieces[middle].end) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return pieces[low];
  }
};

template <class Real>
struct Interpolated {
  Real value[3], slope[3], curvature[3];
  Real rate2;  ///< Over the square of the time scale.
};

template <class Real>
GPUSIM_HD Interpolated<Real> interpolate(const CubicPiece& piece, double time) {
  Interpolated<Real> found{};
  const auto t = static_cast<Real>(time - piece.start);
  GPUSIM_UNROLL
  for (int i = 0; i < 3; ++i) {
    const Real c1 = piece.coefficient<Real>(1, i), c3 = piece.coefficient<Real>(3, i);
    const Real inner = std::fma(t, c3, piece.coefficient<Real>(2, i));
    const Real outer = std::fma(t, inner, c1), middle = std::fma(t, c3, inner);
    found.value[i] = std::fma(t, outer, piece.coefficient<Real>(0, i));
    found.slope[i] = std::fma(t, middle, outer);
    found.curvature[i] = 2 * std::fma(t, c3, middle);
  }
  const double behind = piece.time_scale_at_start + std::fabs(time - piece.start);
  const double ahead = piece.time_scale_at_end + std::fabs(piece.end - time);
  const double nearer = behind < ahead ? behind : ahead;
  const auto scale = static_cast<Real>(nearer < piece.time_scale ? nearer : piece.time_scale);
  found.rate2 = 1 / (scale * scale);
  return found;
}

}  // namespace gpusim::potentials
