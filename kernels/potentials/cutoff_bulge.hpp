#pragma once

#include <utility>

#include "kernels/potentials/local_field.hpp"

namespace gpusim::potentials {

/// The bulge of the Milky Way's model, whose density goes as r^-1.8 exp(-u), with u = (r /
/// radius)^2. Its mass inside r is M gamma(0.6, u) / Gamma(0.6).
struct CutoffBulge {
  static constexpr const char* kName = nullptr;  ///< No config names it.
  static constexpr std::array kParameters{kMass, length("radius", false)};
  static constexpr bool kIsAxisymmetric = true;

  template <class Real>
  GPUSIM_HD static LocalField<Real> at(const Real* p, const Triple<Real>& x, Real tiny) {
    constexpr Real kGammaOfSixTenths = 1.4891922488128171;
    constexpr Real kGammaOfOneTenth = 9.5135076986687318;
    const Real mass = p[0], per_radius = over(p[1]);
    const Real r2 = squares(x, tiny);
    const Real per_r = over_root(r2);
    const Real u = r2 * per_radius * per_radius;
    Real inside = 1;   // From u = 18 on, to 3e-9.
    Real outside = 0;  // The depth of the potential of the shells beyond, for G M = 1.
    if (u < 18) {
      const Real factor = std::exp(std::fma(Real(0.1), std::log(u), -u)) / kGammaOfSixTenths;
      inside = factor * std::sqrt(u) * series<6>(u);
      outside = per_radius * (kGammaOfOneTenth / kGammaOfSixTenths - factor * series<1>(u));
    }
    return central(x, mass * inside * per_r * per_r * per_r, -mass * (inside * per_r + outside),
                   per_r);
  }

 private:
  /// gamma(s, u) e^u / u^s, for s in tenths: the sum of u^n / (s (s + 1) ... (s + n)).
  template <int kTenths, int kTerms = 52, class Real>
  GPUSIM_HD static Real series(Real u) {
    return nested<kTenths, kTerms>(u, std::make_integer_sequence<int, kTerms>{});
  }

  template <int kTenths, int kTerms, class Real, int... kIndex>
  GPUSIM_HD static Real nested(Real u, std::integer_sequence<int, kIndex...> /*indices*/) {
    Real sum = 1;
    ((sum = std::fma(sum, u * Real(1 / (kTenths / 10.0 + (kTerms - kIndex))), Real(1))), ...);
    return sum * Real(10.0 / kTenths);
  }
};

}  // namespace gpusim::potentials
