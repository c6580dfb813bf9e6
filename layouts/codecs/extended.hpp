#pragma once

#include <cmath>

#include "layouts/declared_column.hpp"

// An extended coordinate is the sum of two floats: its rounded value, which is the one in the
// layout, and a remainder. That holds 48 bits.
//
// A periodic box then has side 1, and its rounded values are multiples of 2^-24. So their
// differences are exact, across the box's faces too, and the precision is the same everywhere.

namespace gpusim {

template <class T>
struct Extended {
  T rounded, remainder;
};

GPUSIM_HD double joined(float rounded, float remainder) {
  return double{rounded} + double{remainder};
}

/// The nearest float. GCC 12's vectoriser would take it for x itself, where it is widened again.
GPUSIM_HD float narrowed(double x) {
  auto nearest = static_cast<float>(x);
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
  asm("" : "+x"(nearest));
#endif
  return nearest;
}

/// In open space.
GPUSIM_HD Extended<float> split_coordinate(double x) {
  const float rounded = narrowed(x);
  return {rounded, static_cast<float>(x - rounded)};
}

/// For x from 0 to 1 in a periodic box. The rounded value may be 1.
GPUSIM_HD Extended<float> split_on_grid(double x) {
  const double rounded = rint(x * 0x1p24) * 0x1p-24;
  return {static_cast<float>(rounded), narrowed(x - rounded)};
}

/// The image in a periodic box, whose rounded value lies in [0, 1) even if x is not finite.
GPUSIM_HD Extended<float> split_wrapped(double x) {
  const double image = x - floor(x);
  const Extended<float> split = split_on_grid(image >= 0 ? image : 0);
  return {split.rounded < 1 ? split.rounded : 0, split.remainder};
}

template <class Split>
GPUSIM_HD Extended<Vec3> split_each(const Triple<double>& x, Split split) {
  const Extended<float> a = split(x.x), b = split(x.y), c = split(x.z);
  return {{a.rounded, b.rounded, c.rounded}, {a.remainder, b.remainder, c.remainder}};
}

GPUSIM_HD Vec3 in_floats(const Extended<Vec3>& x) { return x.rounded; }

GPUSIM_HD Triple<double> in_doubles(const Extended<Vec3>& x) {
  return {joined(x.rounded.x, x.remainder.x), joined(x.rounded.y, x.remainder.y),
          joined(x.rounded.z, x.remainder.z)};
}

/// From `from` to `to`. Where they are close, the difference of the rounded values is exact.
GPUSIM_HD Vec3 operator-(const Extended<Vec3>& to, const Extended<Vec3>& from) {
  const auto along = [&](int axis) {
    return (to.rounded[axis] - from.rounded[axis]) + (to.remainder[axis] - from.remainder[axis]);
  };
  return {along(0), along(1), along(2)};
}

/// What rounding to floats takes from the velocities, in a run that keeps it. Without it, a kick of
/// under half an ulp is lost, however many follow.
inline constexpr DeclaredColumn<float> kVelocityRemainder("velocity_remainder", 3, Saved::yes);

class ExtendedCodec {
 public:
  using Position = Extended<Vec3>;
  static constexpr DeclaredColumn<float> kColumn{"position_remainder", 3, Saved::yes};

  GPUSIM_HD explicit ExtendedCodec(const ColumnView<float>& values) : remainders_(values) {}

  [[nodiscard]] GPUSIM_HD Position decode(std::int64_t slot, const Vec3& stored) const {
    return {stored, {remainders_(slot, 0), remainders_(slot, 1), remainders_(slot, 2)}};
  }
  [[nodiscard]] GPUSIM_HD Vec3 encode(std::int64_t slot, const Position& position) const {
    remainders_(slot, 0) = position.remainder.x;
    remainders_(slot, 1) = position.remainder.y;
    remainders_(slot, 2) = position.remainder.z;
    return position.rounded;
  }

 private:
  ColumnView<float> remainders_;
};

}  // namespace gpusim
