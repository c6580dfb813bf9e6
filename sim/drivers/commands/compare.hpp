#pragma once

#include <filesystem>
#include <ostream>

namespace gpusim {

/// Prints two runs' or two benchmarks' costs side by side. Returns whether a stage of `b` is slower
/// by over `threshold`, a fraction, beyond the noise.
bool compare_command(const std::filesystem::path& a, const std::filesystem::path& b,
                     double threshold, std::ostream& out);

}  // namespace gpusim
