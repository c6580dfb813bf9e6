#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/input/storage/hdf5_arrays.hpp"

namespace gpusim {

/// A dataset or a compound member that may hold a field of the particles.
struct TableEntry {
  std::string name;  ///< Within its table, as "vx" or "velocity/x".
  std::string dataset;
  std::vector<std::string> members;
};

/// Names that belong together: the datasets of a group, or the members of a compound dataset.
struct Table {
  std::string path;
  std::vector<TableEntry> entries;
};

/// Calls `visit` for the table at `path` and those below it, each once however many links lead
/// to it. A child for which `is_vector(name)` holds, such as the group in "position/x", lends its
/// entries to its parent and is no table itself.
void visit_tables(const hdf5::Group& root, const std::string& path,
                  const std::function<bool(const std::string&)>& is_vector,
                  const std::function<void(const Table&)>& visit);

inline Hdf5Field open_entry(const hdf5::Group& root, const TableEntry& entry) {
  return {root.open_dataset(entry.dataset), entry.members};
}

}  // namespace gpusim
