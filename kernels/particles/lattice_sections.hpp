#pragma once

#include <cstdint>
#include <vector>

#include "kernels/particles/problem.hpp"
#include "layouts/compact_view.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// A mesh of twice the lattice's side, or more, needs tiles of one block from the start.
inline bool has_fine_mesh(const Problem& problem) {
  return problem.mesh.side >= 2 * problem.compact.side;
}
inline int most_halvings(const Problem& problem) { return has_fine_mesh(problem) ? 3 : 2; }

/// The sites along each index of a tile of 16^3 that has been halved so often.
Int3 lattice_tile(int halvings);

inline constexpr std::int64_t kLongestSection = 1 << 30;

/// Covers some planes of a lattice, from a block's first, with sections of at most `most_slots`, or
/// of one tile. The tiles at the far faces are thinner, and have sections of their own. Their order
/// does not depend on `most_slots`.
std::vector<LatticeSection> cut_into_sections(int side, const Interval& planes, const Int3& tile,
                                              std::int64_t most_slots = kLongestSection);

/// Of the whole lattice.
std::int64_t count_tiles(int side, const Int3& tile);

}  // namespace gpusim
