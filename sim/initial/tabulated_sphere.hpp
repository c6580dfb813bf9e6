#pragma once

#include <vector>

#include "sim/initial/spheres.hpp"

namespace gpusim {

/// An isotropic sphere in equilibrium that has an edge, and no closed form. G, its mass and its
/// scale radius are 1.
class TabulatedSphere {
 public:
  struct Shell {
    double radius;
    double mass;          ///< Inside it.
    double height;        ///< Of the potential, above the centre's.
    double distribution;  ///< f at that energy, up to a factor.
    double density;       ///< Likewise.
  };

  /// `shells` run from near the centre to the edge, with G = 1 and any total mass. Speeds are drawn
  /// fastest where f is about (height + core)^(-5/2).
  TabulatedSphere(std::vector<Shell> shells, double core);

  [[nodiscard]] double radius_holding(double mass) const;
  [[nodiscard]] double density(double radius) const;
  [[nodiscard]] double draw_speed(double radius, RowRandom& random) const;

  [[nodiscard]] SphereModel model() const {
    return {std::bind_front(&TabulatedSphere::radius_holding, *this),
            std::bind_front(&TabulatedSphere::draw_speed, *this),
            std::bind_front(&TabulatedSphere::density, *this)};
  }

 private:
  /// The index of the shell below `value`, and the member `wanted` there, interpolated.
  [[nodiscard]] std::pair<std::size_t, double> look_up(double Shell::*given, double value,
                                                       double Shell::*wanted) const;

  std::vector<Shell> shells_;  ///< With f times (height + core)^(5/2).
  std::vector<double> most_;   ///< Of that product, from each shell outwards.
  double core_;
};

}  // namespace gpusim
