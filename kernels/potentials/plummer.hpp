#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// -G M / sqrt(r^2 + radius^2)
struct Plummer {
  static constexpr const char* kName = "plummer";
  static constexpr std::array kParameters{kMass, length("radius")};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real mass = p[0], radius = p[1];
    const Real inverse = over_root(squares(x, std::fma(radius, radius, tiny)));
    return central(x, mass * inverse * inverse * inverse, -mass * inverse, inverse);
  }
};

}  // namespace gpusim::potentials
