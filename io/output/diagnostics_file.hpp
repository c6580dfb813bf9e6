#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gpusim/results.hpp"

namespace gpusim {

/// The totals over all particles at one time, in the run's units.
struct DiagnosticsRow {
  std::int64_t step = 0;
  double time = 0;
  double kinetic = 0;    ///< T, of the peculiar velocities.
  double potential = 0;  ///< U, peculiar and physical.
  /// The conserved energy: T + U, or in a comoving run a (T + U) + the integral of T da.
  double balance = 0;
  std::array<double, 3> momentum{};
  std::array<double, 3> angular_momentum{};
  std::optional<double> force_error;  ///< Rms error over rms force, where it was measured.
};

inline constexpr std::string_view kDiagnosticsHeading =
    "step,time,kinetic,potential,total,balance,momentum_x,momentum_y,momentum_z,"
    "angular_momentum_x,angular_momentum_y,angular_momentum_z,force_error\n";

/// A line of CSV whose numbers read back bit for bit.
std::string diagnostics_line(const DiagnosticsRow& row);

// The same under output.bound.
std::string_view diagnostics_heading_with_remnant();
std::string diagnostics_line(const DiagnosticsRow& row, const Remnant& remnant);

}  // namespace gpusim
