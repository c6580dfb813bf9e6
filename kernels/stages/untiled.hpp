#pragma once

#include <cstdint>

#include "kernels/particles/workspace.hpp"

// Each particle on its own, straight on the mesh. They go in the order of `slots`, unless it is
// null.

namespace gpusim {

void deposit_untiled(Workspace& work, const DensityField& field, const std::uint32_t* slots);
void push_untiled(Workspace& work, const KickDrift& update, const std::uint32_t* slots);

/// For a tiled stage whose windows would be empty: the order to go in without them. Else null.
inline const std::uint32_t* slots_if_scattered(Workspace& work) {
  return work.patches.are_scattered() && work.problem.mesh.side > 2 * kTileSide
             ? work.patches.slots_by_tile(work.particles, work.problem.count)
             : nullptr;
}

}  // namespace gpusim
