#pragma once

#include <filesystem>
#include <optional>

namespace gpusim {

/// The time that a file of write_picture() shows; nothing if it is missing or cut short.
std::optional<double> time_of_picture(const std::filesystem::path& file);

}  // namespace gpusim
