#pragma once

#include <filesystem>

#include "gpusim/results.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// Writes CSV.
void write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum,
                 const Universe& universe, double time);

}  // namespace gpusim
