#pragma once

#include <filesystem>

#include "io/config/config.hpp"
#include "io/log.hpp"

namespace gpusim {

/// Writes the Gaussian white noise that a config's particles come from.
void noise_command(const Config& config, const std::filesystem::path& file, bool overwrite,
                   const Log& log);

}  // namespace gpusim
