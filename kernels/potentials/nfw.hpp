#pragma once

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// -G M ln(1 + r / radius) / r, where M = 4 pi rho_s radius^3
struct Nfw {
  static constexpr const char* kName = "nfw";
  static constexpr std::array kParameters{kMass, length("radius", false)};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    const Real mass = p[0], radius = p[1];
    const Real r2 = squares(x, tiny);
    const Real per_r = over_root(r2);
    const Real s = r2 * per_r * over(radius);

    // 1 + s = 2^n (1 + t) / (1 - t) with |t| < 0.172, so ln(1 + s) = n ln 2 + 2 atanh t.
    constexpr Word kRootOfHalf = 0x3f3504f3;
    const int n = static_cast<int>(as_word(static_cast<float>(1 + s)) - kRootOfHalf) >> 23;
    const Real scale = as_float(static_cast<Word>(127 - n) << 23U);
    const Real t = std::fma(s, scale, scale - 1) * over(std::fma(s, scale, scale + 1));
    const Real t2 = t * t;
    Real series = std::fma(t2, Real(2.0 / 11), Real(2.0 / 9));
    series = std::fma(t2, std::fma(t2, series, Real(2.0 / 7)), Real(2.0 / 5));
    const Real tail = t * t2 * std::fma(t2, series, Real(2.0 / 3));
    const Real head = std::fma(static_cast<Real>(n), Real(M_LN2), 2 * t);

    // The mass inside is ln(1 + s) - s / (1 + s). Where n is 0, head - ratio equals t ratio.
    const Real ratio = s * over(1 + s);
    const Real inside = tail + (n == 0 ? t * ratio : head - ratio);
    return central(x, mass * inside * per_r * per_r * per_r, -mass * (head + tail) * per_r, per_r);
  }
};

}  // namespace gpusim::potentials
