#pragma once

#include "kernels/pairs/tree.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// What a node knows of its bodies.
struct Moments {
  Body centre;
  NodeDetail detail;
  float radius;
  Vec3 remainder{};  ///< Of the centre, if it is extended.

  [[nodiscard]] GPUSIM_HD Extended<Vec3> extended_centre() const {
    return {centre.position, remainder};
  }
};

/// An extended centre is the heavier's rounded one, with all the rest in its remainder.
template <bool kExtended = false>
GPUSIM_HD Moments join(const Moments& a, const Moments& b) {
  if (b.centre.mass == 0) return a;
  if (a.centre.mass == 0) return b;
  const float mass = a.centre.mass + b.centre.mass;
  const float share_of_a = a.centre.mass / mass;
  const float share_of_b = b.centre.mass / mass;
  const Vec3 d =
      kExtended ? b.extended_centre() - a.extended_centre() : b.centre.position - a.centre.position;
  const float distance = sqrtf(squared_length(d));
  // From the heavier, so that a light far body does not round the centre away.
  const bool from_a = share_of_b <= 0.5F;
  const Vec3 heavier = from_a ? a.centre.position : b.centre.position;
  const Vec3 shifted = multiply_add(from_a ? share_of_b : -share_of_a, d,
                                    kExtended ? (from_a ? a.remainder : b.remainder) : heavier);
  const auto add = [reduced = a.centre.mass * share_of_b](const Vec3& of_a, const Vec3& of_b,
                                                          const Vec3& apart) {
    return multiply_add(reduced, apart, multiply_add(1, of_a, of_b));
  };
  const Quadrupole &s = a.detail.quadrupole, &t = b.detail.quadrupole;
  return {{kExtended ? heavier : shifted, mass},
          {{add(s.squares, t.squares, {d.x * d.x, d.y * d.y, d.z * d.z}),
            add(s.products, t.products, {d.y * d.z, d.z * d.x, d.x * d.y})},
           lesser(a.detail.least_radius, b.detail.least_radius),
           greater(a.detail.largest_radius, b.detail.largest_radius)},
          greater(fmaf(share_of_b, distance, a.radius), fmaf(share_of_a, distance, b.radius)),
          kExtended ? shifted : Vec3{}};
}

}  // namespace gpusim
