#pragma once

#include <filesystem>

#include "gpusim/results.hpp"

namespace gpusim {

/// Writes CSV.
void write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum);

}  // namespace gpusim
