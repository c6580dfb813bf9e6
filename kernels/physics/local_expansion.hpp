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

  /// `d` points from the centre to the node. Its quadrupole counts in the force and its gradient.
  template <Range R>
  GPUSIM_HD void add(const Vec3& d, float mass, const Quadrupole& quadrupole, float offset,
                     float unit) {
    Acceleration at_centre{{terms[x], terms[y], terms[z]}, 0};
    add_quadrupole<R, false>(at_centre, d, mass, quadrupole, offset);
    terms[x] = at_centre.force.x;
    terms[y] = at_centre.force.y;
    terms[z] = at_centre.force.z;

    // g1 is the force over the distance, and g(n+1) = -2 dg(n)/d(r^2). An isolated system has the
    // unit vector for v, and the powers of r and of the unit that this leaves are in the g.
    const float r2 = squared_distance<R>(d, offset);
    const float inverse = inverse_root(r2);
    const float inverse2 = inverse * inverse;
    const Vec3 v = R == Range::cut ? d : Vec3{d.x * inverse, d.y * inverse, d.z * inverse};
    const Vec3 q = quadrupole.times(v);
    const float along = fmaf(q.x, v.x, fmaf(q.y, v.y, q.z * v.z));
    struct {
      float g1, g2;
    } of_mass{};
    struct {
      float g2, g3, half_g4_along;
    } of_quadrupole{};
    float lower_g2 = 0, g3 = 0;  // For the second derivatives.
    if constexpr (R == Range::cut) {
      const ShortRangeSlopes slopes = short_range_slopes(r2, inverse);
      const float inverse7 = inverse2 * inverse2 * inverse2 * inverse;
      of_mass = {mass * point_terms<R>(r2).acceleration, -mass * slopes.skew};
      of_quadrupole = {
          -slopes.skew, 2 * slopes.half_third,
          fmaf(52.5F * inverse7, inverse2 * along, fmaf(236.25F, r2, -288.75F) * along)};
      lower_g2 = of_mass.g2;
      g3 = mass * of_quadrupole.g3;
    } else {
      const float angle = unit * inverse;
      const float second = inverse2 * angle;
      const float fourth = inverse2 * second;
      of_mass = {mass * second, 3 * mass * second};
      of_quadrupole = {3 * fourth, 15 * fourth, 52.5F * fourth * along};
      lower_g2 = of_mass.g2 * angle;
      g3 = 5 * lower_g2;
    }
    const auto add_to = [&](Term term, float a, float b) { terms[term] = fmaf(a, b, terms[term]); };

    // The gradient is v w + w v + g2 Q, and a multiple of the identity.
    const float half_trace = 0.5F * quadrupole.trace();
    const float radial =
        0.5F * (fmaf(-of_quadrupole.g3, half_trace, of_mass.g2) + of_quadrupole.half_g4_along);
    const float identity =
        fmaf(of_quadrupole.g2, half_trace, fmaf(-0.5F * along, of_quadrupole.g3, -of_mass.g1));
    const Vec3 w{fmaf(-of_quadrupole.g3, q.x, radial * v.x),
                 fmaf(-of_quadrupole.g3, q.y, radial * v.y),
                 fmaf(-of_quadrupole.g3, q.z, radial * v.z)};
    terms[xx] += fmaf(2 * v.x, w.x, fmaf(of_quadrupole.g2, quadrupole.squares.x, identity));
    terms[yy] += fmaf(2 * v.y, w.y, fmaf(of_quadrupole.g2, quadrupole.squares.y, identity));
    terms[zz] += fmaf(2 * v.z, w.z, fmaf(of_quadrupole.g2, quadrupole.squares.z, identity));
    terms[yz] =
        fmaf(v.y, w.z, fmaf(v.z, w.y, fmaf(of_quadrupole.g2, quadrupole.products.x, terms[yz])));
    terms[zx] =
        fmaf(v.z, w.x, fmaf(v.x, w.z, fmaf(of_quadrupole.g2, quadrupole.products.y, terms[zx])));
    terms[xy] =
        fmaf(v.x, w.y, fmaf(v.y, w.x, fmaf(of_quadrupole.g2, quadrupole.products.z, terms[xy])));

    // Its own gradient is g3 v v v, less g2 v times the identity in each of the three orders.
    const Vec3 square{v.x * v.x, v.y * v.y, v.z * v.z};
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
    const Quadrupole gradient{
        {halfway(xx, xxx, xxy, xxz), halfway(yy, yyx, yyy, yyz), halfway(zz, zzx, zzy, zzz)},
        {halfway(yz, xyz, yyz, zzy), halfway(zx, xxz, xyz, zzx), halfway(xy, xxy, yyx, xyz)}};
    const Vec3 change = gradient.times(s);
    return {terms[x] + change.x, terms[y] + change.y, terms[z] + change.z};
  }
};

}  // namespace gpusim
