#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// velocity^2 ln(R^2 + z^2 / q^2 + radius^2) / 2
struct Logarithmic {
  static constexpr const char* kName = "logarithmic";
  static constexpr std::array kParameters{Parameter{"velocity", Parameter::Unit::velocity},
                                          length("radius"),
                                          Parameter{"q", Parameter::Unit::none, false, 1}};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real speed2 = p[0] * p[0], radius = p[1], per_q = over(p[2]);
    const Real m2 = squares(Triple<Real>{x.x, x.y, x.z * per_q}, std::fma(radius, radius, tiny));
    const Real inverse = over(m2);
    const Real radial = speed2 * inverse;
    const Real vertical = radial * per_q * per_q;
    return {{-radial * x.x, -radial * x.y, -vertical * x.z},
            speed2 * std::log(m2) / 2,
            radial > vertical ? radial : vertical,
            inverse,
            inverse * per_q * per_q};
  }
};

}  // namespace gpusim::potentials
