#pragma once

#include <cstdint>
#include <vector>

#include "kernels/particles/problem.hpp"
#include "layouts/compact_view.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// The sites along each index of a whole tile, such that its window of the mesh fits.
Int3 lattice_tile(const Problem& problem);

/// Covers some planes of a lattice, from a block's first, with sections of at most `most_slots`, or
/// of one tile. The tiles at the far faces are thinner, and have sections of their own. Their order
/// does not depend on `most_slots`.
std::vector<LatticeSection> cut_into_sections(int side, const Interval& planes, const Int3& tile,
                                              std::int64_t most_slots = std::int64_t{1} << 30U);

/// Of the whole lattice.
std::int64_t count_tiles(int side, const Int3& tile);

}  // namespace gpusim
