#pragma once

#include "layouts/particle.hpp"

namespace gpusim::potentials {

/// One term of the host's potential.
template <class Real>
struct Component {
  static constexpr int kMostParameters = 4;

  int kind = 0;  ///< Its index in the catalogue.
  Real parameters[kMostParameters] = {};
  Triple<Real> centre{};

  // A kind that is not axisymmetric is turned about z by angle + pattern_speed t.
  double angle = 0;
  double pattern_speed = 0;
};

template <class Real>
Component<Real> in_precision(const Component<double>& exact) {
  const auto real = [](double value) { return static_cast<Real>(value); };
  const auto& [kind, p, centre, angle, pattern_speed] = exact;
  return {kind,
          {real(p[0]), real(p[1]), real(p[2]), real(p[3])},
          {real(centre.x), real(centre.y), real(centre.z)},
          angle,
          pattern_speed};
}

struct Wrapper;
struct Shape;
struct CubicPiece;
struct HarmonicTerm;

/// The parts of a host that move, grow or are fitted to particles: see wrapper.hpp.
struct Tables {
  int count = 0;           ///< Of the wrappers.
  bool does_work = false;  ///< The particles then have the column of host_work.hpp.
  bool has_harmonics = false;
  const Wrapper* wrappers = nullptr;
  const Shape* shapes = nullptr;
  const CubicPiece* pieces = nullptr;
  const HarmonicTerm* terms = nullptr;
  const double* coefficients = nullptr;
};

/// As many components as go to a kernel as its argument, and any number of wrappers.
template <class Real>
struct Host {
  static constexpr int kMostComponents = 32;

  int count = 0;
  Real tiny = 0;  ///< See local_field.hpp.
  Component<Real> components[kMostComponents] = {};
  Tables tables{};
};

}  // namespace gpusim::potentials
