#pragma once

#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// Moves the particles of a periodic box without a kick. It makes both drifts of `update`, with the
/// same bits as a push.
void drift_particles(Workspace& work, const KickDrift& update);

}  // namespace gpusim
