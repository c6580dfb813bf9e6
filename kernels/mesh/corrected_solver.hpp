#pragma once

#include <memory>

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/corrected_green.hpp"

namespace gpusim {

/// The periodic mesh's solver under gravity.green = "corrected": see physics/corrected_green.hpp.
/// With neutrinos it serves the plain force too. Its potential has the units of the plain solvers'.
class CorrectedSolver : public PoissonSolver {
 public:
  /// What the last solve made of one quantum, apart from its periodic images.
  [[nodiscard]] virtual NodePotentials node_potentials() = 0;
};

std::unique_ptr<CorrectedSolver> make_corrected_solver(Device& device, const DensityField& field,
                                                       const Problem& problem);

std::uint64_t corrected_solver_bytes(const Problem& problem);

/// As periodic_node_potentials(), for that influence function.
NodePotentials spectral_node_potentials(int side, const CorrectedGreen& green);

}  // namespace gpusim
