#pragma once

#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// Writes TreePM's mesh force and potential for the row of each of the rank's particles, from the
/// split solver's potential in the workspace. It goes by the patches, and needs no tree.
void gather_far_accelerations(Workspace& work, Acceleration* accelerations);

}  // namespace gpusim
