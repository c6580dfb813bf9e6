#pragma once

#include <filesystem>

#include "io/input/gadget/piece_set.hpp"

namespace gpusim {

/// Whether a file begins as GADGET's binary format 1 or 2 does, in either byte order.
bool is_gadget_binary(const std::filesystem::path& file);

/// Reads the header, and finds and checks the blocks of positions, velocities, ids and masses.
Piece read_binary_piece(const std::filesystem::path& file, Remarks& remarks);

}  // namespace gpusim
