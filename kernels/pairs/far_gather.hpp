#pragma once

#include "kernels/pairs/tree.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// Writes TreePM's mesh force and potential for each row, from the split solver's potential.
void gather_far_accelerations(const Tree& tree, const LinearPotential& potential,
                              Acceleration* accelerations);

}  // namespace gpusim
