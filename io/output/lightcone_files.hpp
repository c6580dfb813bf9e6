#pragma once

#include <filesystem>

#include "gpusim/results.hpp"
#include "io/output/file_series.hpp"
#include "io/universe.hpp"

namespace gpusim {

inline constexpr FileSeries kLightconeFile{"lightcone", ".hdf5", 0};
inline constexpr FileSeries kMapsFile{"maps", ".hdf5", 0};

void write_cone_particles(const std::filesystem::path& file, const Lightcone& cone,
                          const Universe& universe);
void write_cone_maps(const std::filesystem::path& file, const Lightcone& cone,
                     const Universe& universe);

}  // namespace gpusim
