#pragma once

#include <filesystem>

#include "gpusim/results.hpp"
#include "io/output/file_series.hpp"
#include "io/universe.hpp"

namespace gpusim {

namespace hdf5 {
class Group;
}

inline constexpr FileSeries kTreeFile{"trees", ".hdf5", 0};

/// Each column becomes a dataset of `group`, with its unit.
void write_table(const hdf5::Group& group, const HaloTable& table, const Universe& universe);

/// In GADGET-4's format. `universe` has the units of the trees.
void write_trees(const std::filesystem::path& file, const MergerTrees& trees,
                 const Universe& universe);

}  // namespace gpusim
