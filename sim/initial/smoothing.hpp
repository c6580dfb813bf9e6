#pragma once

#include <functional>

#include "io/config/config.hpp"

namespace gpusim {

/// Softened forces are Newton's forces from a density that is smoothed with a kernel (Barnes 2012).
struct Smoothing {
  SofteningKernel kernel = SofteningKernel::spline;
  double length = 0;  ///< Plummer-equivalent.

  /// At `radius`, of a spherical density that ends at `edge`.
  [[nodiscard]] double smoothed(const std::function<double(double)>& density, double edge,
                                double radius) const;
};

/// That of a plan's forces among particles of one type. For a mesh whose side is `box_size`, it is
/// the spline that smooths as much.
Smoothing smoothing_of(const GravityConfig& gravity, double box_size, int type);

}  // namespace gpusim
