#pragma once

#include <memory>
#include <optional>

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/corrected_green.hpp"

namespace gpusim {

/// TreePM's solver. It leaves the potential of the mesh's share of the force, in the pair force's
/// units, with the smoothing of the deposit and of the gather undone.
std::unique_ptr<PoissonSolver> make_split_solver(Device& device, const DensityField& field,
                                                 const Problem& problem);

/// Whenever `filter` has a value, it leaves the potential of the whole force through that filter.
/// `filter` must outlive it.
std::unique_ptr<PoissonSolver> make_split_solver(Device& device, const DensityField& field,
                                                 const Problem& problem,
                                                 const std::optional<LatticeFilter>& filter);

std::uint64_t split_solver_bytes(const Problem& problem);

}  // namespace gpusim
