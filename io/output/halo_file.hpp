#pragma once

#include <filesystem>
#include <vector>

#include "gpusim/results.hpp"
#include "io/output/scaling.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// All but those of the members' ids.
std::vector<HaloColumn> columns_of(const HaloCatalogue& halos);

/// Writes HDF5.
void write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                 const Universe& universe);

}  // namespace gpusim
