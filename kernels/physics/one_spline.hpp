#pragma once

#include "kernels/physics/pair_force.hpp"

namespace gpusim {

/// The force of add_softened where all pairs have the same spline. It has no branch, for the
/// cores of halos, where the lanes of a warp would take every one.
template <Range R>
class OneSpline {
 public:
  GPUSIM_HD explicit OneSpline(float radius) : per_radius_(1 / radius) {
    const float unit = per_radius_ * per_radius_ * per_radius_;
    inner_[0] = fmaf(32.0F / 3, unit, -kMesh);
    inner_[1] = -38.4F * unit;
    inner_[2] = 32 * unit;
    outer_[0] = fmaf(64.0F / 3, unit, -kMesh * 16 / 15);
    outer_[1] = -48 * unit;
    outer_[2] = 38.4F * unit;
    outer_[3] = -32.0F / 3 * unit;
  }

  GPUSIM_HD void add(Acceleration& sum, const Vec3& d, float mass) const {
    const float r2 = squared_distance<R>(d, Softening{}.squared_offset(0));
    const float inverse = inverse_root(r2);
    const float u = r2 * inverse * per_radius_;
    const float newton = fmaf(inverse * inverse, inverse, -kMesh);
    const float inner = fmaf(u * u, fmaf(inner_[2], u, inner_[1]), inner_[0]);
    const float outer = fmaf(u, fmaf(u, fmaf(u, outer_[3], outer_[2]), outer_[1]),
                             fmaf(newton, -1.0F / 15, outer_[0]));
    float acceleration = u < 0.5F ? inner : u < 1 ? outer : newton;
    if constexpr (R == Range::cut) {
      constexpr float k = -1.0F / 256;  // The rest of mesh_share.
      acceleration = fmaf(fmaf(fmaf(fmaf(630 * k, r2, -3080 * k), r2, 5940 * k), r2, -5544 * k), r2,
                          acceleration);
    }
    add_acceleration<false>(sum, d, mass, {acceleration, 0});
  }

 private:
  /// The constant term of the mesh's share.
  static constexpr float kMesh = R == Range::cut ? 2310.0F / 256 : 0;

  float per_radius_;
  float inner_[3] = {}, outer_[4] = {};  ///< Of the force over the distance, by rising power of u.
};

/// Likewise for a pair with a spline of its own.
template <Range R>
GPUSIM_HD void add_spline(Acceleration& sum, const Vec3& d, float mass, float per_radius) {
  const float r2 = squared_distance<R>(d, Softening{}.squared_offset(0));
  const float inverse = inverse_root(r2);
  const float u = r2 * inverse * per_radius;
  const float unit = per_radius * per_radius * per_radius;
  const float newton = inverse * inverse * inverse;
  const float inner = unit * fmaf(u * u, fmaf(32, u, -38.4F), 32.0F / 3);
  const float outer = fmaf(unit, fmaf(u, fmaf(u, fmaf(u, -32.0F / 3, 38.4F), -48), 64.0F / 3),
                           newton * (-1.0F / 15));
  const float whole = u < 0.5F ? inner : u < 1 ? outer : newton;
  add_acceleration<false>(sum, d, mass,
                          {R == Range::cut ? whole - mesh_share(r2).acceleration : whole, 0});
}

}  // namespace gpusim
