#pragma once

#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// Moves the particles of a periodic box without a kick. It gives the same bits as a push's
/// `next_drift`.
void drift_particles(Workspace& work, float drift);

/// Makes both drifts of `update`, and no kick.
void drift_particles(Workspace& work, const KickDrift& update);

}  // namespace gpusim
