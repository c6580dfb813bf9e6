#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// -G M / sqrt(R^2 + (a + sqrt(z^2 + b^2))^2)
struct MiyamotoNagai {
  static constexpr const char* kName = "miyamoto_nagai";
  static constexpr std::array kParameters{kMass, length("a"), length("b")};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real mass = p[0], a = p[1], b = p[2];
    const Real height2 = std::fma(x.z, x.z, std::fma(b, b, tiny));
    const Real per_height = over_root(height2);
    const Real above = std::fma(height2, per_height, a);
    const Real inverse = over_root(squares(Triple<Real>{x.x, x.y, above}, Real(0)));
    const Real radial = mass * inverse * inverse * inverse;
    // A disc of no thickness would ask for steps of no length.
    const Real per_thickness = at_most(per_height, 300 * inverse);
    return {{-radial * x.x, -radial * x.y, -radial * above * (x.z * per_height)},
            -mass * inverse,
            radial * above * per_thickness,
            inverse * inverse,
            per_thickness * per_thickness};
  }
};

}  // namespace gpusim::potentials
