#pragma once

#include <array>
#include <cmath>
#include <optional>

#include "layouts/particle.hpp"

// A kind of potential is a struct with a name, its parameters, and a function
//
//     template <class Real> LocalField<Real> at(const Real* parameters, Triple<Real> x, Real tiny)
//
// in any consistent units, with G folded into the masses. Real is float or double, so no formula
// may cancel. `tiny` is added to squared distances, which keeps a centre and an axis finite.

namespace gpusim::potentials {

/// A key of the kind's table. None may be negative.
struct Parameter {
  enum class Unit { mass, length, velocity, none };

  const char* name;
  Unit unit;
  bool may_be_zero = true;
  std::optional<double> usual{};  ///< Without one, the key is required.
};

inline constexpr Parameter kMass{"mass", Parameter::Unit::mass};

constexpr Parameter length(const char* name, bool may_be_zero = true) {
  return {name, Parameter::Unit::length, may_be_zero};
}

template <class Real>
struct LocalField {
  Triple<Real> acceleration;
  Real potential;

  // How fast the force changes along an orbit: the square of that rate is about
  // frequency2 + v^2 per_length2 + v_z^2 per_height2.
  Real frequency2;
  Real per_length2;
  Real per_height2 = 0;
};

// Within two ulps in single precision on a GPU, and else correctly rounded.

GPUSIM_HD float over_root(float x) {
#ifdef __CUDA_ARCH__
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / std::sqrt(x);
#endif
}

GPUSIM_HD double over_root(double x) {
#ifdef __CUDA_ARCH__
  return rsqrt(x);
#else
  return 1 / std::sqrt(x);
#endif
}

GPUSIM_HD float over(float x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

GPUSIM_HD double over(double x) { return 1 / x; }

template <class Real>
GPUSIM_HD Real at_most(Real value, Real limit) {
  return value < limit ? value : limit;
}

/// x^2 + y^2 + z^2 + more
template <class Real>
GPUSIM_HD Real squares(const Triple<Real>& x, Real more) {
  return std::fma(x.x, x.x, std::fma(x.y, x.y, std::fma(x.z, x.z, more)));
}

/// Of a sphere. `frequency2` is G M(r) / r^3.
template <class Real>
GPUSIM_HD LocalField<Real> central(const Triple<Real>& x, Real frequency2, Real potential,
                                   Real per_length) {
  return {{-frequency2 * x.x, -frequency2 * x.y, -frequency2 * x.z},
          potential,
          frequency2,
          per_length * per_length};
}

}  // namespace gpusim::potentials
