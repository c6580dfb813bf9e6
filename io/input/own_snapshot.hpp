#pragma once

#include <optional>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim {

/// What the group /gpusim records, if there is one. It overrules the rest of the file, whose
/// units may be nominal for the sake of other readers.
std::optional<FileFacts> read_own_facts(const hdf5::Group& root);

/// The particle types of a snapshot in the arrays format.
std::vector<TypeRange> read_own_types(const hdf5::Group& root, std::int64_t count);

}  // namespace gpusim
