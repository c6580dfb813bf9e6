#pragma once

#include "kernels/gravity/tree.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// What a node knows of its bodies.
struct Moments {
  Body centre;
  NodeDetail detail;
  float radius;
};

GPUSIM_HD Moments join(const Moments& a, const Moments& b) {
  if (b.centre.mass == 0) return a;
  if (a.centre.mass == 0) return b;
  const float mass = a.centre.mass + b.centre.mass;
  const float share_of_a = a.centre.mass / mass;
  const float share_of_b = b.centre.mass / mass;
  const Vec3 d = b.centre.position - a.centre.position;
  const float distance = sqrtf(squared_length(d));
  // From the heavier, so that a light far body does not round the centre away.
  const Vec3 centre = share_of_b <= 0.5F ? multiply_add(share_of_b, d, a.centre.position)
                                         : multiply_add(-share_of_a, d, b.centre.position);
  const auto add = [reduced = a.centre.mass * share_of_b](const Vec3& of_a, const Vec3& of_b,
                                                          const Vec3& apart) {
    return multiply_add(reduced, apart, multiply_add(1, of_a, of_b));
  };
  const Spread &s = a.detail.spread, &t = b.detail.spread;
  return {{centre, mass},
          {{add(s.squares, t.squares, {d.x * d.x, d.y * d.y, d.z * d.z}),
            add(s.products, t.products, {d.y * d.z, d.z * d.x, d.x * d.y})},
           lesser(a.detail.least_reach, b.detail.least_reach),
           greater(a.detail.most_reach, b.detail.most_reach)},
          greater(fmaf(share_of_b, distance, a.radius), fmaf(share_of_a, distance, b.radius))};
}

}  // namespace gpusim
