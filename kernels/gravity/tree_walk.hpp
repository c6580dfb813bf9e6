#pragma once

#include "kernels/gravity/tree.hpp"

namespace gpusim {

/// Leaves the forces or the potentials in the bodies' pulls; in a periodic box, only the share
/// within the cutoff. Bodies whose coordinates all lie within +-`hollow` keep what they have.
void walk_tree(const Tree& tree, Wanted wanted, float hollow = 0);

}  // namespace gpusim
