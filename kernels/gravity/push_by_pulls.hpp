#pragma once

#include "kernels/state/force_field.hpp"
#include "kernels/state/workspace.hpp"

namespace gpusim {

/// Kicks each particle by the pulls of its row, and drifts it.
void push_by_pulls(Workspace& work, const ForceField& forces, const KickDrift& update);

}  // namespace gpusim
