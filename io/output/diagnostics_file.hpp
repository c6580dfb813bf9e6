#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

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

/// Writes CSV whose numbers read back bit for bit. It replaces `file` whole or not at all.
void write_diagnostics(const std::filesystem::path& file, const std::vector<DiagnosticsRow>& rows);

}  // namespace gpusim
