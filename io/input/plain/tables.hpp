#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/error.hpp"
#include "io/hdf5/group.hpp"
#include "io/input/storage/hdf5_arrays.hpp"

namespace gpusim {

/// A dataset or a compound member that may hold a field of the particles.
struct TableEntry {
  std::string name;  ///< Within its table, as "vx" or "velocity/x".
  std::string dataset;
  std::vector<std::string> members;
  std::string label{};    ///< If it is set, `name` without the unit that it ends in.
  int phase_column = -1;  ///< Its place in an N x 6 dataset of positions and velocities, if any.
};

/// Names that belong together: the datasets of a group, or the members of a compound dataset.
struct Table {
  std::string path;
  std::vector<TableEntry> entries;
  bool is_pandas_frame = false;  ///< Then `entries` is empty.
};

/// A search has passed a limit on links or on nesting.
class SearchTooLong : public InputError {
 public:
  using InputError::InputError;
};

/// Calls `visit` for the table at `path` and those below it, each once however many links lead
/// to it. A child that is named as a vector, such as the group in "position/x", lends its
/// entries to its parent and is no table itself. With `sees_frames`, a pandas frame is one table
/// and not the datasets that it is made of. It may throw SearchTooLong.
void visit_tables(const hdf5::Group& root, const std::string& path, bool sees_frames,
                  const std::function<void(const Table&)>& visit);

inline Hdf5Field open_entry(const hdf5::Group& root, const TableEntry& entry) {
  return {root.open_dataset(entry.dataset), entry.members};
}

}  // namespace gpusim
