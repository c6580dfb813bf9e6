#pragma once

#include "kernels/hermite/host_sums.hpp"

// The Hermite scheme of sixth order, for one star. It knows the acceleration and its first two
// derivatives at both ends of a step, and so a polynomial of fifth degree within it.

namespace gpusim::hermite {

/// A star's saved vectors by value, so that all its loads are under way before any store.
struct Star {
  double of[kSavedVectors][3];

  GPUSIM_HD Star(const Stars& stars, std::int64_t star) : of{} {
    GPUSIM_UNROLL
    for (int vector = 0; vector < kSavedVectors; ++vector) {
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis) of[vector][axis] = stars(vector, axis, star);
    }
  }

  /// The Taylor series of a vector, whose derivatives are the vectors that follow it.
  template <int kVector>
  [[nodiscard]] GPUSIM_HD double after(double age, int axis) const {
    double sum = of[kPop][axis];
    GPUSIM_UNROLL
    for (int term = kPop - 1; term >= kVector; --term)
      sum = std::fma(sum, age * (1.0 / (term + 1 - kVector)), of[term][axis]);
    return sum;
  }
};

/// Fills the star's vectors for "now", `age` after its step began.
GPUSIM_HD void predict(const Stars& stars, std::int64_t star, double age) {
  const Star old(stars, star);
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    stars(kShiftNow, axis, star) = old.after<kTail>(age, axis);
    stars(kVelocityNow, axis, star) = old.after<kVelocity>(age, axis);
    stars(kAccelerationNow, axis, star) = old.after<kAcceleration>(age, axis);
  }
}

/// How fast a star's force changes: powers of three frequencies, which agree on a circular orbit.
struct Rates {
  double of_pairs4 = 0;
  double of_fourth8 = 0;  ///< From the fourth derivative of the acceleration,
  double of_fifth10 = 0;  ///< and from the fifth.

  /// Whether none turns by more than a radian in that time. The derivatives may ask for a 32nd of
  /// what the pairs allow, and no less: beyond that, they see only rounding.
  [[nodiscard]] GPUSIM_HD bool allow(double time) const {
    const double square = time * time, fourth = square * square;
    if (of_pairs4 * fourth <= 0x1p-20) return true;
    return of_pairs4 * fourth <= 1 && of_fourth8 * fourth * fourth <= 1 &&
           of_fifth10 * fourth * fourth * square <= 1;
  }
};

/// The end of the longest step that the rates allow, from `longest` down in powers of two. Negative
/// as in Progress::next if there is none.
GPUSIM_HD Ticks begin_step(const Task& task, std::int64_t star, Ticks now, Ticks longest,
                           const Rates& rates, double angle) {
  const double per_tick = task.tick / angle;
  Ticks step = longest;
  while (step > 0 && !rates.allow(static_cast<double>(step) * per_tick)) step /= 2;
  task.stars.began[star] = now;
  task.stars.ends[star] = now + step;
  return step > 0 ? now + step : -1 - star;
}

GPUSIM_HD void keep_sums(const Stars& stars, std::int64_t star, const double* sums) {
  GPUSIM_UNROLL
  for (int i = 0; i < kOfMagnitudes; ++i) stars(kAcceleration, i, star) = sums[i];
}

struct Corrected {
  double shift, velocity;
};

/// Along one axis, at the end of a step of that length.
GPUSIM_HD Corrected correct(const Star& old, int axis, double step, const double* sums) {
  const auto integral = [&](double sum, double slopes_apart, double curvatures) {
    return step * (sum / 2 + step * (step * curvatures * (1.0 / 120) - slopes_apart * 0.1));
  };
  const double v0 = old.of[kVelocity][axis];
  const double a0 = old.of[kAcceleration][axis], a1 = sums[kOfAcceleration + axis];
  const double j0 = old.of[kJerk][axis], j1 = sums[kOfJerk + axis];
  const double v1 = v0 + integral(a0 + a1, j1 - j0, old.of[kSnap][axis] + sums[kOfSnap + axis]);
  return {old.of[kTail][axis] + integral(v0 + v1, a1 - a0, j0 + j1), v1};
}

/// Takes the higher derivatives at the end of a step from its polynomial.
GPUSIM_HD Rates interpolate(const Stars& stars, std::int64_t star, const Star& old, double step,
                            const double* sums) {
  const double half = step / 2, per_half = 2 / step, per_half2 = per_half * per_half;
  double fourth[3], fifth[3];  // Times those powers of `half`.
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const double j0 = half * old.of[kJerk][axis], j1 = half * sums[kOfJerk + axis];
    const double s0 = half * half * old.of[kSnap][axis];
    const double s1 = half * half * sums[kOfSnap + axis];
    const double excess = sums[kOfAcceleration + axis] - old.of[kAcceleration][axis] - j0 - j1;
    const double third = -0.75 * (5 * excess + (s1 - s0));  // In the middle, as is the next.
    const double middle = 1.5 * (s0 + s1 - (j1 - j0));
    fifth[axis] = 7.5 * (3 * excess + (s1 - s0));
    fourth[axis] = middle + fifth[axis];
    stars(kCrackle, axis, star) = (third + middle + fifth[axis] / 2) * per_half2 * per_half;
    stars(kPop, axis, star) = fourth[axis] * per_half2 * per_half2;
  }
  constexpr double kNoise2 = 1e-26;  // What the rounding of the sums alone gives.
  const double scale2 = sums[kOfMagnitudes] * sums[kOfMagnitudes];
  const double per_scale2 = scale2 > 0 ? 1 / scale2 : 0;
  const double per_half8 = per_half2 * per_half2 * per_half2 * per_half2;
  return {sums[kOfRates] / 4, (inner(fourth, fourth) * per_scale2 - kNoise2) * per_half8,
          (inner(fifth, fifth) * per_scale2 - kNoise2) * per_half8 * per_half2};
}

/// Does the task's pass for one star of the block at `now`, whose pair sums are given. Returns the
/// end of its step, as begin_step() does.
GPUSIM_HD Ticks finish(const Task& task, std::int64_t star, Ticks now, double* sums) {
  constexpr Ticks kLongest = Ticks{1} << (kTickBits - 1);
  const Stars& stars = task.stars;
  add_host(task, star, now, sums);
  if (task.pass == Pass::start) {
    keep_sums(stars, star, sums);
    // The first step is short, since it is predicted without the higher derivatives.
    return begin_step(task, star, now, kLongest, {sums[kOfRates] / 4}, task.angle / 8);
  }
  const Star old(stars, star);
  const Ticks ticks = now - stars.began[star];
  const double step = static_cast<double>(ticks) * task.tick;
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    const auto [shift, velocity] = correct(old, axis, step, sums);
    stars(kShiftNow, axis, star) = shift;
    stars(kVelocityNow, axis, star) = velocity;
    if (task.pass == Pass::read) continue;
    // Knuth's sum of two numbers, and what its rounding loses.
    const double head = old.of[kHead][axis], sum = head + shift, taken = sum - head;
    stars(kHead, axis, star) = sum;
    stars(kTail, axis, star) = (head - (sum - taken)) + (shift - taken);
    stars(kVelocity, axis, star) = velocity;
  }
  if (task.pass == Pass::read) return stars.ends[star];
  const Rates rates = interpolate(stars, star, old, step, sums);
  keep_sums(stars, star, sums);
  const bool may_double = ticks < kLongest && (now & ticks) == 0;
  return begin_step(task, star, now, may_double ? 2 * ticks : ticks, rates, task.angle);
}

}  // namespace gpusim::hermite
