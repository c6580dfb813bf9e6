#pragma once

#include <string>
#include <string_view>

#include "io/report/plot.hpp"
#include "io/universe.hpp"

namespace gpusim::html {

/// As "k [h/Mpc]": the label of an axis or of a column.
std::string with_unit(std::string_view quantity, std::string_view unit);

/// How a page names a run's units and times. Where the run knows only G, all are "code units".
/// A value in the run's units times its factor is in the unit that is named.
struct Notation {
  static constexpr const char* kCodeUnits = "code units";

  bool comoving = false;
  std::string length = kCodeUnits;
  std::string mass = kCodeUnits;
  std::string energy = kCodeUnits;
  std::string time = kCodeUnits;  ///< Of a static run.
  double mass_factor = 1;
  double energy_factor = 1;
  double time_factor = 1;

  explicit Notation(const Universe& universe);

  [[nodiscard]] bool has_units() const { return length != kCodeUnits; }

  /// As "(Mpc/h)³", "h/Mpc" or "kpc⁻²".
  [[nodiscard]] std::string length_to(int power) const;
  [[nodiscard]] std::string surface_density() const;

  /// As "25 kpc".
  [[nodiscard]] std::string distance(double value) const;
  /// As "z = 0.5" or "t = 3 Gyr".
  [[nodiscard]] std::string moment(double run_time) const;

  [[nodiscard]] Axis wave_number_axis() const;
  [[nodiscard]] Axis power_axis() const;
  /// For times that have been multiplied by time_factor.
  [[nodiscard]] Axis time_axis() const;
  /// For a mass function, of masses that have been multiplied by mass_factor.
  [[nodiscard]] Axis mass_axis(std::string_view quantity) const;
  [[nodiscard]] Axis abundance_axis() const;
};

}  // namespace gpusim::html
