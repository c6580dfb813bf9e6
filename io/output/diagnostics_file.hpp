#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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

/// The particles that their own gravity binds, in the run's units. Where none is, it has only a
/// time.
struct Remnant {
  static constexpr std::array kShares{0.1, 0.25, 0.5, 0.75, 0.9};

  double time = 0;
  double mass = 0;
  std::int64_t count = 0;
  std::array<double, 3> centre{};  ///< Of mass.
  std::array<double, 3> velocity{};
  std::array<double, kShares.size()> radii{};  ///< About that centre, which hold those shares.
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
