#pragma once

#include "layouts/particle.hpp"

namespace gpusim {

/// How fast an external force changes along an orbit: the square of that rate is about
/// frequency2 + change2 + v^2 per_length2 + v_z^2 per_height2, with v relative to `velocity`.
template <class Real>
struct RatesOfField {
  Real frequency2, per_length2, per_height2;
  Real change2;           ///< Of how the field changes for a point that has that velocity.
  Triple<Real> velocity;  ///< Of the part of the field that has the shortest length.

  /// The one with the longer length is seen to pass by.
  GPUSIM_HD void add(const RatesOfField& part) {
    const auto raise = [](Real& most, Real value) { most = value > most ? value : most; };
    const bool is_sharper = part.per_length2 > per_length2;
    const Real across = is_sharper ? per_length2 : part.per_length2;
    const Real upward = is_sharper ? per_height2 : part.per_height2;
    const Triple<Real> u{part.velocity.x - velocity.x, part.velocity.y - velocity.y,
                         part.velocity.z - velocity.z};
    raise(change2, ((u.x * u.x + u.y * u.y + u.z * u.z) * across + u.z * u.z * upward) / 4);
    raise(change2, part.change2);
    raise(frequency2, part.frequency2);
    raise(per_length2, part.per_length2);
    raise(per_height2, part.per_height2);
    if (is_sharper) velocity = part.velocity;
  }
};

/// In internal units, where a squared rate is a force over a length.
using FieldRates = RatesOfField<float>;

}  // namespace gpusim
