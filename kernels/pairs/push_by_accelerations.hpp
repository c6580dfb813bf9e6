#pragma once

#include "kernels/particles/force_field.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// Kicks each particle by the accelerations of its row, and drifts it.
void push_by_accelerations(Workspace& work, const ForceField& forces, const KickDrift& update);

}  // namespace gpusim
