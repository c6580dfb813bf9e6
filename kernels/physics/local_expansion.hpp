#pragma once

#include "kernels/physics/quadrupole.hpp"

namespace gpusim {

/// The force of distant nodes near a centre, as a polynomial of second degree in the offset. A node
/// adds to it once for a whole group of targets. An isolated system spans too many powers of r for
/// a float, so its offsets are in a `unit` of about the group's size. TreePM's unit is 1.
struct LocalExpansion {
  enum Term {
    x,
    y,
    z,  // The force,
    xx,
    yy,
    zz,
    yz,
    zx,
    xy,  // its gradient,
    xxx,
    yyy,
    zzz,
    xxy,
    xxz,
    yyx,
    yyz,
    zzx,
    zzy,
    xyz,  // and the gradient of that.
    kTerms
  };

  float terms[kTerms];

  /// `d` points from the centre to the node. Its quadrupole counts in the force at the centre.
  template <Range R>
  GPUSIM_HD void add(const Vec3& d, float mass, const Spread& spread, float offset, float unit) {
    Pull at_centre{{terms[x], terms[y], terms[z]}, 0};
    add_spread_pull<R, false>(at_centre, d, mass, spread, offset);
    terms[x] = at_centre.force.x;
    terms[y] = at_centre.force.y;
    terms[z] = at_centre.force.z;

    // With g1 the force over the distance and g(n+1) = -2 dg(n)/d(r^2), the gradient is
    // g2 v v - g1, and its own is g3 v v v less the three orders of g2 v.
    const float r2 = squared_distance<R>(d, offset);
    const float inverse = inverse_root(r2);
    const float inverse2 = inverse * inverse;
    Vec3 v = d;
    float g1 = 0, g2 = 0, lower_g2 = 0, g3 = 0;
    if constexpr (R == Range::cut) {
      const ShortRangeSlopes slopes = short_range_slopes(r2, inverse);
      g1 = mass * point_terms<R>(r2).pull;
      g2 = lower_g2 = -mass * slopes.skew;
      g3 = 2 * mass * slopes.half_third;
    } else {
      v = {d.x * inverse, d.y * inverse, d.z * inverse};
      const float angle = unit * inverse;
      g1 = mass * inverse2 * angle;
      g2 = 3 * g1;
      lower_g2 = g2 * angle;
      g3 = 5 * lower_g2;
    }
    const auto add_to = [&](Term term, float a, float b) { terms[term] = fmaf(a, b, terms[term]); };
    const Vec3 square{v.x * v.x, v.y * v.y, v.z * v.z};
    terms[xx] += fmaf(g2, square.x, -g1);
    terms[yy] += fmaf(g2, square.y, -g1);
    terms[zz] += fmaf(g2, square.z, -g1);
    add_to(yz, g2, v.y * v.z);
    add_to(zx, g2 * v.x, v.z);
    add_to(xy, g2 * v.x, v.y);
    const Vec3 twice{fmaf(g3, square.x, -lower_g2), fmaf(g3, square.y, -lower_g2),
                     fmaf(g3, square.z, -lower_g2)};
    add_to(xxx, fmaf(-2, lower_g2, twice.x), v.x);
    add_to(yyy, fmaf(-2, lower_g2, twice.y), v.y);
    add_to(zzz, fmaf(-2, lower_g2, twice.z), v.z);
    add_to(xxy, twice.x, v.y);
    add_to(xxz, twice.x, v.z);
    add_to(yyx, twice.y, v.x);
    add_to(yyz, twice.y, v.z);
    add_to(zzx, twice.z, v.x);
    add_to(zzy, twice.z, v.y);
    add_to(xyz, g3 * v.x, v.y * v.z);
  }

  /// At an offset from the centre, in the unit.
  [[nodiscard]] GPUSIM_HD Vec3 force_at(const Vec3& s) const {
    const auto dot = [&](Term a, Term b, Term c) {
      return fmaf(terms[a], s.x, fmaf(terms[b], s.y, terms[c] * s.z));
    };
    const auto halfway = [&](Term term, Term a, Term b, Term c) {
      return fmaf(0.5F, dot(a, b, c), terms[term]);
    };
    const Spread gradient{
        {halfway(xx, xxx, xxy, xxz), halfway(yy, yyx, yyy, yyz), halfway(zz, zzx, zzy, zzz)},
        {halfway(yz, xyz, yyz, zzy), halfway(zx, xxz, xyz, zzx), halfway(xy, xxy, yyx, xyz)}};
    const Vec3 change = gradient.times(s);
    return {terms[x] + change.x, terms[y] + change.y, terms[z] + change.z};
  }
};

}  // namespace gpusim
