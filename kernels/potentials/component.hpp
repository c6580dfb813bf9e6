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

/// As many components as go to a kernel as its argument.
template <class Real>
struct Host {
  static constexpr int kMostComponents = 32;

  int count = 0;
  Real tiny = 0;  ///< See local_field.hpp.
  Component<Real> components[kMostComponents] = {};
};

}  // namespace gpusim::potentials
