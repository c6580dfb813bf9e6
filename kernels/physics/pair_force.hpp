#pragma once

#include <cmath>

#include "kernels/physics/body.hpp"

// The force between two particles.

namespace gpusim {

// On the host, fminf and fmaxf are calls into a library.
GPUSIM_HD float greater(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return a > b ? a : b;
#endif
}

GPUSIM_HD float lesser(float a, float b) { return -greater(-a, -b); }

GPUSIM_HD float inverse_root(float x) {
#ifdef __CUDA_ARCH__
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / sqrtf(x);
#endif
}

GPUSIM_HD Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }

GPUSIM_HD float squared_length(const Vec3& d, float offset = 0) {
  return fmaf(d.z, d.z, fmaf(d.y, d.y, fmaf(d.x, d.x, offset)));
}

/// For unit mass: the force over the distance, and minus the potential.
struct PairTerms {
  float acceleration;
  float depth;
};

/// What TreePM leaves to the mesh: the field of a ball whose density is as (1 - r^2)^4. Lengths
/// are in units of its radius, the cutoff, past which the pairs' share is exactly zero.
GPUSIM_HD PairTerms mesh_share(float r2) {
  const auto horner = [r2](float a, float b, float c, float d, float e) {
    return fmaf(fmaf(fmaf(fmaf(e, r2, d), r2, c), r2, b), r2, a);
  };
  constexpr float k = 1.0F / 256;
  return {horner(2310 * k, -5544 * k, 5940 * k, -3080 * k, 630 * k),
          fmaf(horner(-1155 * k, 1386 * k, -990 * k, 385 * k, -63 * k), r2, 693 * k)};
}

/// The whole force, or what the mesh leaves to pairs.
enum class Range { whole, cut };

template <Range R>
GPUSIM_HD float squared_distance(const Vec3& d, float offset) {
  const float r2 = squared_length(d, offset);
#ifdef __CUDA_ARCH__
  return R == Range::cut ? __saturatef(r2) : r2;
#else
  return R == Range::cut && r2 > 1 ? 1 : r2;
#endif
}

/// Newton's law, or Plummer's if r2 includes its offset.
template <Range R>
GPUSIM_HD PairTerms point_terms(float r2) {
  const float inverse = inverse_root(r2);
  if constexpr (R == Range::whole) return {inverse * inverse * inverse, inverse};
  const PairTerms mesh = mesh_share(r2);
  return {fmaf(inverse * inverse, inverse, -mesh.acceleration), inverse - mesh.depth};
}

/// The cubic spline of Monaghan and Lattanzio, within the softening radius.
template <Range R>
GPUSIM_HD PairTerms spline_terms(float r2, float softening_radius) {
  const float inverse = inverse_root(r2);
  const float scale = inverse_root(softening_radius * softening_radius);
  const float u = r2 * inverse * scale;
  const float u2 = u * u;
  PairTerms terms{fmaf(u2, fmaf(32, u, -38.4F), 32.0F / 3),
                  fmaf(u2, fmaf(u2, fmaf(-6.4F, u, 9.6F), -16.0F / 3), 2.8F)};
  if (u >= 0.5F) {
    const float w = inverse * softening_radius;
    terms = {
        fmaf(u, fmaf(u, fmaf(u, -32.0F / 3, 38.4F), -48), fmaf(w * w, w * (-1.0F / 15), 64.0F / 3)),
        fmaf(u2, fmaf(u, fmaf(u, fmaf(u, 32.0F / 15, -9.6F), 16), -32.0F / 3),
             fmaf(w, -1.0F / 15, 3.2F))};
  }
  const PairTerms mesh = R == Range::cut ? mesh_share(r2) : PairTerms{};
  return {fmaf(terms.acceleration, scale * scale * scale, -mesh.acceleration),
          fmaf(terms.depth, scale, -mesh.depth)};
}

/// `d` points from the target to the source.
template <bool kPotential>
GPUSIM_HD void add_acceleration(Acceleration& sum, const Vec3& d, float mass,
                                const PairTerms& terms) {
  const float acceleration = mass * terms.acceleration;
  sum.force = {fmaf(acceleration, d.x, sum.force.x), fmaf(acceleration, d.y, sum.force.y),
               fmaf(acceleration, d.z, sum.force.z)};
  if constexpr (kPotential) sum.potential = fmaf(-mass, terms.depth, sum.potential);
}

/// For a pair that is known to be past the softening radius, or whose Plummer offset is known.
template <Range R, bool kPotential>
GPUSIM_HD void add_point_mass(Acceleration& sum, const Vec3& d, float mass, float offset) {
  add_acceleration<kPotential>(sum, d, mass, point_terms<R>(squared_distance<R>(d, offset)));
}

/// For any pair.
template <Range R, bool kPotential>
GPUSIM_HD void add_softened(Acceleration& sum, const Vec3& d, float mass,
                            const Softening& softening, float softening_radius) {
  const float r2 = squared_distance<R>(d, softening.squared_offset(softening_radius));
  add_acceleration<kPotential>(sum, d, mass,
                               !softening.is_plummer && r2 < softening_radius * softening_radius
                                   ? spline_terms<R>(r2, softening_radius)
                                   : point_terms<R>(r2));
}

GPUSIM_HD Acceleration operator+(const Acceleration& a, const Acceleration& b) {
  return {{a.force.x + b.force.x, a.force.y + b.force.y, a.force.z + b.force.z},
          a.potential + b.potential};
}

/// Finding the potentials leaves the forces as they are, so that no output changes a run.
template <bool kPotential>
GPUSIM_HD void store_acceleration(Acceleration& stored, const Acceleration& found) {
  if constexpr (kPotential) {
    stored.potential = found.potential;
  } else {
    stored = found;
  }
}

}  // namespace gpusim
