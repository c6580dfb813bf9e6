#pragma once

#include "kernels/physics/corrected_green.hpp"
#include "kernels/physics/mesh_potential.hpp"

// The potential of one unit of fixed-point mass on a periodic mesh, apart from its images.

namespace gpusim {

/// Under the plain force.
NodePotentials periodic_node_potentials(int side);

/// Under an influence function.
NodePotentials spectral_node_potentials(int side, const CorrectedGreen& green);

}  // namespace gpusim
