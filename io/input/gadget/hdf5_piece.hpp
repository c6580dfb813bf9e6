#pragma once

#include "io/hdf5/group.hpp"
#include "io/input/gadget/piece_set.hpp"

namespace gpusim {

/// Whether a file is laid out as GADGET's are, and input.group points nowhere else.
bool is_gadget_hdf5(const hdf5::Group& root, const InputConfig& input);

/// Reads the header and checks it against the datasets. input.group may choose one type.
Piece read_hdf5_piece(const hdf5::Group& root, const InputConfig& input, Remarks& remarks);

}  // namespace gpusim
