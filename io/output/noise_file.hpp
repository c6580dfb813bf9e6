#pragma once

#include <filesystem>
#include <vector>

namespace gpusim {

/// Writes a cube with z fastest: for NumPy if the name ends in .npy, and else as /noise in HDF5.
void write_noise(const std::filesystem::path& file, const std::vector<float>& values, int side);

}  // namespace gpusim
