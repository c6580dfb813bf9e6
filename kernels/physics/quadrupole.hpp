#pragma once

#include "kernels/physics/pair_force.hpp"

namespace gpusim {

/// The second moments of some bodies about their centre of mass.
struct Quadrupole {
  Vec3 squares;   ///< The sums of m xx, m yy and m zz,
  Vec3 products;  ///< and of m yz, m zx and m xy.

  [[nodiscard]] GPUSIM_HD float trace() const { return squares.x + squares.y + squares.z; }

  [[nodiscard]] GPUSIM_HD Vec3 times(const Vec3& v) const {
    const Vec3 &s = squares, &p = products;
    return {fmaf(s.x, v.x, fmaf(p.z, v.y, p.y * v.z)), fmaf(s.y, v.y, fmaf(p.x, v.z, p.z * v.x)),
            fmaf(s.z, v.z, fmaf(p.y, v.x, p.x * v.y))};
  }
};

/// Squared. Any closer, and the powers of 1 / r below would overflow.
template <Range R>
inline constexpr float kClosestQuadrupole = R == Range::cut ? 0x1p-34F : 0x1p-60F;

/// The first two derivatives by r^2 of TreePM's short-range force over the distance, times 2.
struct ShortRangeSlopes {
  float skew;
  float half_third;
};

GPUSIM_HD ShortRangeSlopes short_range_slopes(float r2, float inverse) {
  const float inverse2 = inverse * inverse;
  const float inverse5 = inverse2 * inverse2 * inverse;
  constexpr float k = 1.0F / 128;
  return {
      fmaf(-3, inverse5, fmaf(fmaf(fmaf(-2520 * k, r2, 9240 * k), r2, -11880 * k), r2, 5544 * k)),
      fmaf(7.5F * inverse2, inverse5, fmaf(fmaf(-7560 * k, r2, 18480 * k), r2, -11880 * k))};
}

/// As add_point_mass, for many bodies to quadrupole order.
template <Range R, bool kPotential>
GPUSIM_HD void add_quadrupole(Acceleration& sum, const Vec3& d, float mass,
                              const Quadrupole& quadrupole, float half_trace, float offset) {
  const float r2 = squared_distance<R>(d, offset);
  const float inverse = inverse_root(r2);
  const float inverse2 = inverse * inverse;
  // An isolated system spans too many powers of r for a float, unless it takes the unit vector.
  const Vec3 v = R == Range::cut ? d : Vec3{d.x * inverse, d.y * inverse, d.z * inverse};
  const Vec3 q = quadrupole.times(v);
  const float along = fmaf(q.x, v.x, fmaf(q.y, v.y, q.z * v.z));
  float radial = 0;
  float skew = 0;
  float depth = 0;
  if constexpr (R == Range::cut) {
    const PairTerms terms = point_terms<R>(r2);
    const ShortRangeSlopes slopes = short_range_slopes(r2, inverse);
    skew = slopes.skew;
    radial = fmaf(slopes.half_third, along, fmaf(skew, half_trace, mass * terms.acceleration));
    depth = fmaf(-0.5F * skew, along, fmaf(-terms.acceleration, half_trace, mass * terms.depth));
  } else {
    skew = -3 * inverse2 * inverse2;
    radial = inverse2 * fmaf(inverse2, fmaf(7.5F, along, -3 * half_trace), mass);
    depth = inverse * fmaf(inverse2, fmaf(1.5F, along, -half_trace), mass);
  }
  sum.force = {fmaf(skew, q.x, fmaf(radial, v.x, sum.force.x)),
               fmaf(skew, q.y, fmaf(radial, v.y, sum.force.y)),
               fmaf(skew, q.z, fmaf(radial, v.z, sum.force.z))};
  if constexpr (kPotential) sum.potential -= depth;
}

template <Range R, bool kPotential>
GPUSIM_HD void add_quadrupole(Acceleration& sum, const Vec3& d, float mass,
                              const Quadrupole& quadrupole, float offset) {
  add_quadrupole<R, kPotential>(sum, d, mass, quadrupole, 0.5F * quadrupole.trace(), offset);
}

}  // namespace gpusim
