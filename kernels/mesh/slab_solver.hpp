#pragma once

#include <memory>

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// The periodic mesh's solver among several ranks. It leaves the potential in this rank's own
/// planes. The recurrences along x need only two sums of each column from each slab, so the mesh is
/// never transposed.
std::unique_ptr<PoissonSolver> make_slab_solver(Device& device, const DensityField& field,
                                                const Problem& problem);

std::uint64_t slab_solver_bytes(const Problem& problem);

}  // namespace gpusim
