#pragma once

#include <array>
#include <vector>

#include "sim/initial/row_random.hpp"

namespace gpusim {

/// The velocities in the plane of an exponential disc, on the rings of a DiscField and in its
/// units. They follow Dehnen's distribution function
///
///     f = F(E) exp(-(Lc(E) - L) / lambda(E)),
///
/// where Lc is the angular momentum of the circular orbit with the energy E. That is an equilibrium
/// however warm the disc is, and so has the whole asymmetric drift. F and lambda are fitted to the
/// surface density and the radial dispersion.
class PlanarMotion {
 public:
  /// The rings that have velocities, from R = 7e-4 to 21. The others only give the potential.
  static constexpr int kFirstRing = 20, kLastRing = 279;

  /// What the fit leaves, as means over the mass of relative errors.
  struct Misfit {
    double density = 0, dispersion = 0;
  };

  /// For each ring: the square of the circular speed, and the radial dispersion that is wanted.
  PlanarMotion(std::vector<double> speed2, const std::vector<double>& dispersion);

  [[nodiscard]] const Misfit& misfit() const { return misfit_; }
  [[nodiscard]] double mean_square_radial(int ring) const {
    return rings_[ring].pressure / rings_[ring].density;
  }
  [[nodiscard]] double mean_square_rotation(int ring) const { return rings_[ring].rotation2; }

  /// v_R and v_phi, with the energy that a `share` of the ring's particles stay below.
  [[nodiscard]] std::array<double, 2> draw(int ring, double share, RowRandom& random) const;

  /// Each orbit through the ring takes the value of the ring whose circular orbit has its energy.
  /// This is the rise of that value, over its mean, with a standard deviation of the energy.
  [[nodiscard]] double trend_with_energy(int ring, const std::vector<double>& values) const;

 private:
  static constexpr int kBands = 160;

  /// The orbits through a ring within a range of energies.
  struct Band {
    double low2 = 0, high2 = 0;  ///< The squares of their speeds there.
    double speed = 0;            ///< In the middle of the band, like the next three.
    double guide = 0;            ///< The ring whose circular orbit has that energy.
    double deficit = 0;          ///< Lc - R speed.
    double lambda = 0;
    double density = 0;   ///< Its part of the surface density,
    double pressure = 0;  ///< and that times the mean of v_R^2.
  };

  struct Ring {
    std::vector<Band> bands{};
    std::vector<double> shares{};      ///< Of the density, up to each band.
    double density = 0, pressure = 0;  ///< Of all bands.
    double rotation2 = 0;              ///< The mean of v_phi^2.
    double log_f = 0, log_lambda = 0;  ///< At the energy of its circular orbit.
  };

  /// Of the circular orbit at any fraction of a ring: speed2 is linear between them.
  [[nodiscard]] double speed2_at(double ring) const;
  [[nodiscard]] double energy_at(double ring) const;

  void lay_out_bands(int ring, double dispersion);
  void find_moments(int ring);
  void improve_fit(const std::vector<double>& dispersion, const std::vector<Ring>& first_guess);

  std::vector<double> speed2_, potential_;
  std::vector<Ring> rings_;
  Misfit misfit_;
};

/// The value that a `share` of a standard normal distribution lies below.
double normal_quantile(double share);

/// The square of the epicyclic frequency on a ring of a DiscField.
double epicycle2(const std::vector<double>& speed2, int ring);

double disc_surface_density(int ring);
double disc_ring_mass(int ring);

}  // namespace gpusim
