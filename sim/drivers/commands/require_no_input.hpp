#pragma once

#include <filesystem>
#include <string_view>

#include "io/input/fault.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Refuses to write over a file from which the particles are made, even under --overwrite.
inline void require_no_input(std::string_view option, const std::filesystem::path& file,
                             const InputFacts& facts) {
  for (const std::filesystem::path& input : facts.files) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, file, absent))
      refuse("{} {}: the config reads it", option, file.string());
  }
}

}  // namespace gpusim
