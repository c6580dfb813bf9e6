#pragma once

#include <cmath>

#include "kernels/hermite/stars.hpp"

namespace gpusim::hermite {

/// The sums over a star's sources.
enum Sum {
  kOfAcceleration = 0,
  kOfJerk = 3,
  kOfSnap = 6,
  kOfMagnitudes = 9,  ///< Of the accelerations. Unlike their sum, it never passes through 0.
  /// Of (v^2 / r^2 + the pair's acceleration towards each other / r)^2. That is 4 Omega^4 for a
  /// circular orbit, and the same for both bodies, whatever their masses.
  kOfRates,
  kSums
};

/// 1 / sqrt(x) to an ulp or two, or 0 unless `is_wanted`.
GPUSIM_HD double inverse_root(double x, bool is_wanted) {
#ifdef __CUDA_ARCH__
  double y = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
  y = is_wanted ? y : 0;
  const double error = fma(-x * y, y, 1.0);
  return fma(y * error, fma(error, 0.375, 0.5), y);
#else
  const double y = 1 / std::sqrt(x);
  return is_wanted ? y : 0;
#endif
}

GPUSIM_HD double inner(const double (&a)[3], const double (&b)[3], double more = 0) {
  return std::fma(a[0], b[0], std::fma(a[1], b[1], std::fma(a[2], b[2], more)));
}

/// The derivatives are those of Nitadori and Makino (2008). Sums lie kStride apart.
template <int kStride>
GPUSIM_HD void add_pair(const Source& target, const Source& source, bool is_pair, double softening2,
                        double* sums) {
  double x[3], v[3], a[3];
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    x[axis] = (source.head[axis] - target.head[axis]) + (source.shift[axis] - target.shift[axis]);
    v[axis] = source.velocity[axis] - target.velocity[axis];
    a[axis] = source.acceleration[axis] - target.acceleration[axis];
  }
  const double per_r = inverse_root(inner(x, x, softening2), is_pair);
  const double per_r2 = per_r * per_r;
  const double magnitude = source.mass * per_r2;
  const double weight = magnitude * per_r;
  const double speed2 = inner(v, v);
  const double curvature = inner(x, a, speed2);
  // These two are -3 alpha and -3 beta in that paper.
  const double slope = -3 * per_r2;
  const double alpha = inner(x, v) * slope;
  const double beta = std::fma(curvature, slope, alpha * (alpha * (-1.0 / 3)));
  const auto add = [&](int sum, double factor, double term) {
    sums[sum * kStride] = std::fma(factor, term, sums[sum * kStride]);
  };
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const double jerk = std::fma(alpha, x[axis], v[axis]);
    add(kOfAcceleration + axis, weight, x[axis]);
    add(kOfJerk + axis, weight, jerk);
    add(kOfSnap + axis, weight, std::fma(beta, x[axis], std::fma(2 * alpha, jerk, a[axis])));
  }
  const double rate2 = std::fma(2.0, speed2, -curvature) * per_r2;
  add(kOfRates, rate2, rate2);
  sums[kOfMagnitudes * kStride] += magnitude;
}

}  // namespace gpusim::hermite
