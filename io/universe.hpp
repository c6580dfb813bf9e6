#pragma once

#include <array>
#include <optional>

namespace gpusim {

/// Base units in cgs. In a comoving run, lengths and masses are in these units divided by h, as in
/// Mpc/h.
struct CgsUnits {
  double length_cm = 0;
  double mass_g = 0;
  double velocity_cm_per_s = 0;
};

/// Of the CMB today, in K.
inline constexpr double kMeasuredTemperature = 2.7255;

struct Cosmology {
  double omega_m = 0.3;
  double omega_lambda = 0.7;
  double omega_b = 0.05;
  double h = 0.7;
  double n_s = 0.96;
  double sigma8 = 0.8;
  double w0 = -1;
  double wa = 0;
  double t_cmb = 0;  ///< Today's, in K; 0 for no radiation.
  double n_eff =
      3.044;  ///< Species of neutrinos, with the massive ones. It counts only with t_cmb.
  std::array<double, 3> m_nu{};      ///< In eV; 0 for one that is massless.
  bool sigma8_is_of_matter = false;  ///< With the massive neutrinos; else of the particles alone.

  [[nodiscard]] bool has_massive_neutrinos() const { return m_nu != std::array<double, 3>{}; }

  /// Their part of n_eff.
  [[nodiscard]] double massive_species() const;

  /// Photons and massless neutrinos today, over the critical density.
  [[nodiscard]] double omega_radiation() const;

  /// The massive neutrinos at some time: their density over today's critical one, and their
  /// pressure.
  struct Neutrinos {
    double density = 0, pressure = 0;
  };
  [[nodiscard]] Neutrinos neutrinos(double a) const;

  /// Their temperature today, as k T in eV, and the density that a mass of 1 eV has at rest.
  [[nodiscard]] double neutrino_temperature() const;
  [[nodiscard]] double omega_per_electronvolt() const;

  /// What matter, dark energy, radiation and neutrinos leave of the critical density.
  [[nodiscard]] double omega_curvature() const;
};

/// The space that the particles move in, and the units of everything a user reads or writes.
struct Universe {
  /// If isolated: the side of pm's mesh about `origin`; without a mesh, a label that may be 0.
  double box_size = 0;
  double gravitational_constant = 1;
  std::optional<CgsUnits> units;  ///< Absent where only G is known.
  std::optional<Cosmology>
      cosmology;               ///< Present in a comoving run, whose time is the scale factor.
  double hubble_constant = 0;  ///< H0 in velocity over length; 100 for km/s and Mpc/h.

  bool isolated = false;
  std::array<double, 3> origin{};  ///< If isolated: what the run's positions are measured from.
  double radius = 0;               ///< If isolated: a typical distance from `origin`; positive.

  /// If isolated: the velocity that the run's are measured from. So the origin moves.
  std::array<double, 3> bulk_velocity{};
  double origin_time = 0;  ///< When it is at `origin`.

  [[nodiscard]] bool moves() const { return bulk_velocity != std::array<double, 3>{}; }
  [[nodiscard]] std::array<double, 3> origin_at(double time) const {
    std::array<double, 3> moved = origin;
    for (int axis = 0; axis < 3; ++axis) moved[axis] += bulk_velocity[axis] * (time - origin_time);
    return moved;
  }
};

}  // namespace gpusim
