#pragma once

#include <cstdint>
#include <filesystem>

#include "gpusim/results.hpp"

namespace gpusim {

/// Writes CSV, and returns its size.
std::uint64_t write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum);

}  // namespace gpusim
