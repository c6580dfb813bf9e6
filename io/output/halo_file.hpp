#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "gpusim/results.hpp"
#include "io/output/scaling.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// A dataset of the file, as in "Group/GroupLen".
struct HaloColumn {
  std::string name;
  std::variant<std::vector<double>, std::vector<std::int64_t>, std::vector<std::uint64_t>> values;
  int width = 1;
  Scaling scaling{};
};

/// All but those of the members' ids.
std::vector<HaloColumn> columns_of(const HaloCatalogue& halos);

/// Writes HDF5.
void write_halos(const std::filesystem::path& file, const HaloCatalogue& halos,
                 const Universe& universe);

}  // namespace gpusim
