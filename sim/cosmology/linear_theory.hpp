#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/universe.hpp"

namespace gpusim {

class NeutrinoResponse;
class TabulatedSpectrum;

/// The linear density field of a comoving run. Wave numbers and powers are in the run's units.
struct LinearTheory {
  using Curve = std::function<double(double k)>;

  Cosmology cosmology{};
  double length_unit = 1;                               ///< The run's, in Mpc/h.
  std::shared_ptr<const NeutrinoResponse> neutrinos{};  ///< Null unless some have mass.

  /// generate.spectrum, scaled to z = 0. Without a table, Eisenstein and Hu's fit serves.
  std::shared_ptr<const TabulatedSpectrum> table{};
  double table_redshift = 0;   ///< At which it was given.
  bool is_normalised = false;  ///< It was scaled to cosmology.sigma8.

  /// P(k) at z = 0, for every k > 0.
  [[nodiscard]] Curve spectrum_today() const;

  /// What clustering neutrinos multiply the growth between two scale factors by.
  [[nodiscard]] Curve neutrino_growth(double from, double to) const;

  /// P(k) of all matter, with the massive neutrinos, over that of the particles.
  [[nodiscard]] Curve matter_over_particles(double a) const;

  /// sigma8 today, of the particles or of all matter, over what the table or the fit would have if
  /// neutrinos did not cluster.
  [[nodiscard]] double neutrinos_on_sigma8(bool of_matter) const;

  /// The mean |delta|^2 of one mode of a box at `a`, by its squared wave vector in fundamentals,
  /// up to `largest`.
  [[nodiscard]] std::vector<double> variances(double box, double a, int largest) const;
};

/// The length unit of a comoving run, in Mpc/h.
double length_unit_in_mpc(const Universe& universe);

}  // namespace gpusim
