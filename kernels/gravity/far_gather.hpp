#pragma once

#include "kernels/gravity/tree.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// Writes TreePM's mesh force and potential for each row, from the split solver's potential.
void gather_far_pulls(const Tree& tree, const LinearPotential& potential, Pull* pulls);

}  // namespace gpusim
