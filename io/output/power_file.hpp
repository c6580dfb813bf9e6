#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace gpusim {

/// The mean over one shell of modes, in the run's unit of length.
struct PowerBin {
  double k = 0;
  double power = 0;
  std::int64_t modes = 0;
  std::optional<std::array<double, 3>> multipoles{};  ///< Of orders 0, 2 and 4, in redshift space.
};

using PowerSpectrum = std::vector<PowerBin>;

/// Writes CSV, and returns its size.
std::uint64_t write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum);

}  // namespace gpusim
