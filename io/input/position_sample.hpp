#pragma once

#include <array>
#include <vector>

#include "io/input/particle_file.hpp"

namespace gpusim {

/// The file's own positions: all of them up to 2^20 rows, else about that many, in runs spread
/// evenly over the file. Rows that are not finite are left out.
std::vector<std::array<double, 3>> sample_positions(const ParticleFile& file);

}  // namespace gpusim
