#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// -G M / (r + radius)
struct Hernquist {
  static constexpr const char* kName = "hernquist";
  static constexpr std::array kParameters{kMass, length("radius")};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real mass = p[0], radius = p[1];
    const Real r2 = squares(x, tiny);
    const Real per_r = over_root(r2);
    const Real inverse = over(std::fma(r2, per_r, radius));
    return central(x, mass * inverse * inverse * per_r, -mass * inverse, per_r);
  }
};

}  // namespace gpusim::potentials
