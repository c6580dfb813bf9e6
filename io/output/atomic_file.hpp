#pragma once

#include <filesystem>
#include <string_view>

namespace gpusim {

/// Writes under a temporary name and renames, so that `file` is whole or as it was before.
void write_text_file(const std::filesystem::path& file, std::string_view text);

}  // namespace gpusim
