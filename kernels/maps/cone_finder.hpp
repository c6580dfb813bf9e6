#pragma once

#include "kernels/maps/cone_crossings.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

struct Crossing {
  Vec3 position;  ///< In the cone, in the run's units.
  float distance;
  Vec3 displacement;  ///< Of the whole drift, in the box.
};

GPUSIM_HD float value_at(const ConeSweep::Curve& curve, const ConeSweep& sweep, float distance) {
  const float t = greater(lesser((distance - sweep.middle) * sweep.per_half_width, 1), -1);
  float sum = 0;
  repeat<ConeSweep::Curve::kTerms>(
      [&](int i) { sum = fmaf(sum, t, curve.terms[ConeSweep::Curve::kTerms - 1 - i]); });
  return sum;
}

GPUSIM_HD Vec3 corner_of(const Vec3& boxes, const MeshGeometry& mesh, const ConeSweep& sweep) {
  return multiply_add(mesh.box, boxes, Vec3{} - sweep.observer);
}

/// A vector of the box, in the cone.
GPUSIM_HD Vec3 in_cone(const Vec3& v, const ConeSweep& sweep) {
  Vec3 turned{};
  repeat<3>([&](int axis) { turned = multiply_add(v[axis], sweep.axes[axis], turned); });
  return turned;
}

GPUSIM_HD Vec3 in_cone(float factor, const Vec3& v, const ConeSweep& sweep) {
  return multiply_add(factor, in_cone(v, sweep), Vec3{});
}

struct ConeCrossings::Finder {
  AnyView particles;
  MeshGeometry mesh;
  KickDrift update;
  ConeSweep sweep;
  const BoxCopy* copies;
  int copy_count;

  [[nodiscard]] GPUSIM_HD Vec3 displacement_of(const Vec3& velocity) const {
    return multiply_add(update.drift + update.next_drift, velocity, Vec3{});
  }

  /// Calls visit(crossing) for each copy of the particle that crosses.
  template <class Visit>
  GPUSIM_HD void operator()(std::int64_t slot, Visit visit) const {
    among(copies, copy_count, slot, visit);
  }

  /// Likewise for one copy, which need not be listed.
  template <class Visit>
  GPUSIM_HD void in_copy(const Vec3& boxes, std::int64_t slot, Visit visit) const {
    const BoxCopy copy{corner_of(boxes, mesh, sweep), boxes};
    among(&copy, 1, slot, visit);
  }

  template <class Visit>
  GPUSIM_HD void among(const BoxCopy* first, int count, std::int64_t slot, Visit visit) const {
    const Vec3 from = particles.position(slot), velocity = particles.velocity(slot);
    const Vec3 to = particles.with_position(
        slot, from, [&](const auto& x) { return in_floats(update.moved(x, velocity, mesh)); });
    const Vec3 displacement = displacement_of(velocity);
    const auto wrapped = [&](int axis) {
      return rintf((from[axis] + displacement[axis] - to[axis]) / mesh.box);
    };
    const Vec3 wraps{wrapped(0), wrapped(1), wrapped(2)};
    // The polynomial of shares runs a little past 0 and 1.
    const float margin = fmaf(1.1F, sqrtf(squared_length(displacement)), sweep.rounding);
    const float nearest = greater(greater(sweep.inner, sweep.near_edge) - margin, 0);
    const float farthest = lesser(sweep.outer, sweep.far_edge + margin);
    const float nearest2 = nearest * nearest, farthest2 = farthest * farthest;
    for (const BoxCopy* copy = first; copy != first + count; ++copy) {
      const Vec3 start = multiply_add(1, from, copy->corner);
      const float start2 = squared_length(start);
      if (start2 >= farthest2 || start2 < nearest2) continue;
      const Vec3 end =
          multiply_add(1, to, corner_of(multiply_add(1, wraps, copy->boxes), mesh, sweep));
      if (sweep.inner > 0 && squared_length(end) < sweep.inner * sweep.inner) continue;

      // Each round gains a factor of the speed of light over the particle's.
      Vec3 at = start;
      float distance = sqrtf(start2);
      for (int round = 0; round < 2; ++round) {
        at = multiply_add(value_at(sweep.share, sweep, distance), displacement, start);
        distance = sqrtf(squared_length(at));
      }
      if (distance > sweep.near_edge && distance <= sweep.far_edge)
        visit(Crossing{in_cone(sweep.length_unit, at, sweep), distance, displacement});
    }
  }
};

}  // namespace gpusim
