#pragma once

#include <array>
#include <vector>

#include "sim/initial/galaxy/disc_field.hpp"
#include "sim/initial/galaxy/planar_motion.hpp"

namespace gpusim {

/// Velocities that keep a disc as it is in a field, in that field's units.
///
/// v_z is Gaussian, with the dispersion of the vertical Jeans equation at each R and z. In the
/// plane they are a PlanarMotion's, under the radial force averaged over the disc's thickness. The
/// rotation then lags with the height as that force does.
class DiscEquilibrium {
 public:
  using Vector = std::array<double, 3>;

  /// The radial dispersion is toomre_q 3.36 G Sigma / kappa. Within a few heights of the centre,
  /// where orbits exchange their radial and vertical motion, it is at least the vertical one.
  DiscEquilibrium(DiscField field, double toomre_q);

  [[nodiscard]] Vector draw_velocity(const Vector& position, RowRandom& random) const;

  [[nodiscard]] const PlanarMotion::Misfit& misfit() const { return planar_.misfit(); }

  /// Within it, Q may be higher than it was asked to be.
  [[nodiscard]] double stirred_radius() const { return stirred_radius_; }

  /// The mean of v_z^2 on a ring of the field.
  [[nodiscard]] double vertical2(int ring) const;

 private:
  using Column = std::array<double, DiscField::kLayers>;

  /// How the motion in the plane goes with that across it, on one ring.
  struct Coupling {
    double correlation = 0;  ///< Of the ranks of the two energies.
    double by_speed = 0;     ///< The share of the rotation's lag that goes with v_z^2 and not z^2.
    double tilt = 0;         ///< v_R gains this times z v_z.
  };

  [[nodiscard]] Coupling coupling_of(int ring, const std::vector<double>& actions) const;
  [[nodiscard]] std::vector<Column> vertical_dispersions() const;
  [[nodiscard]] std::vector<double> radial_dispersions(double toomre_q);

  DiscField field_;
  std::vector<double> speed2_;  ///< R times the mean inward acceleration.
  std::vector<Column> vertical_;
  double stirred_radius_ = 0;
  PlanarMotion planar_;
  std::vector<Coupling> couplings_;
};

/// Of a disc of unit radius and this height, on the cylinder that holds a share `mass` of it.
DiscEquilibrium::Vector draw_disc_position(double mass, double height, RowRandom& random);

}  // namespace gpusim
