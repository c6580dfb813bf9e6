#pragma once

#include "io/config/config.hpp"
#include "sim/setup/row_random.hpp"

namespace gpusim {

/// An isotropic sphere in equilibrium, without an edge, where G, its mass and its scale radius
/// are 1.
struct SphereModel {
  double (*mass_inside)(double radius);
  double (*radius_holding)(double mass);
  double (*draw_speed)(double radius, RowRandom& random);  ///< From its distribution function.
};

/// `kind` is plummer or hernquist.
SphereModel sphere_model(GeneratorKind kind);

}  // namespace gpusim
