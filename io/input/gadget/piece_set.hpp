#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "io/input/particle_file.hpp"

namespace gpusim {

/// One file of a GADGET-family snapshot.
struct Piece {
  FileFacts facts;
  std::vector<ParticleBlock> blocks;  ///< One for each type that it has and that is wanted.
  std::int64_t files = 1;             ///< In the whole snapshot.
  /// The header's count over all files, for each wanted type that has any. Empty if not stated.
  std::map<int, std::int64_t> totals;
  bool totals_are_low_words = false;  ///< Of 32 bits, as in a binary header.
  /// Of the whole snapshot, where gpusim has merged its types for SWIFT.
  std::vector<TypeRange> original_types{};
};

/// Reads the set that `file` belongs to, and orders its rows by type and then by piece.
ParticleFile join_pieces(const std::filesystem::path& file, Remarks& remarks,
                         const std::function<Piece(const std::filesystem::path&)>& read_piece);

}  // namespace gpusim
