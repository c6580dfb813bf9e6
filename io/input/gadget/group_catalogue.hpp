#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/gadget/piece_set.hpp"

namespace gpusim {

/// Whether a file is a halo catalogue of gpusim, GADGET-4 or AREPO, and the config asks for its
/// groups or its subhalos.
bool is_group_catalogue(const hdf5::Group& root, const InputConfig& input);

/// Each group becomes a particle, or each subhalo if input.group or input.position names those.
Piece read_catalogue_piece(const hdf5::Group& root, const InputConfig& input, Remarks& remarks);

}  // namespace gpusim
