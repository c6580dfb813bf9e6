#pragma once

#include <optional>
#include <vector>

#include "io/hdf5/group.hpp"
#include "io/input/gadget/piece_set.hpp"

namespace gpusim {

/// What the group /gpusim records, if there is one. It overrules the rest of the file, whose
/// units may be nominal for the sake of other readers.
std::optional<FileFacts> read_own_facts(const hdf5::Group& root);

/// The particle types of a snapshot in the arrays format.
std::vector<TypeRange> read_own_types(const hdf5::Group& root, std::int64_t count);

/// Its place in a set of files in the arrays format, without its blocks.
Piece read_own_piece(const hdf5::Group& root);

/// A file of a set may.
bool holds_no_particles(const hdf5::Group& root);

}  // namespace gpusim
