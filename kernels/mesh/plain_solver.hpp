#pragma once

#include <vector>

#include "kernels/mesh/node_potentials.hpp"
#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/physics/poisson.hpp"

namespace gpusim {

/// A solver of the plain force, by two transforms and the recurrences of physics/poisson.hpp.
class PlainSolver : public PoissonSolver {
 public:
  explicit PlainSolver(const Problem& problem)
      : own_(periodic_node_potentials(problem.mesh.side)) {}

  NodePotentials node_potentials() final { return own_; }

 private:
  NodePotentials own_;
};

inline bool has_plain_force(const Problem& problem) {
  return problem.method == Method::periodic_mesh && !problem.is_spectral();
}

/// Whether one device of the kind `Kind` solves for the plain force alone.
template <DeviceKind Kind>
bool is_plain_on_one(DeviceKind kind, const Problem& problem) {
  return kind == Kind && has_plain_force(problem) && !problem.ranks.are_several();
}

inline std::vector<float> laplacian_eigenvalues(int side) {
  std::vector<float> values(side);
  for (int n = 0; n < side; ++n)
    values[n] = laplacian_eigenvalue(n <= side / 2 ? n : side - n, side);
  return values;
}

}  // namespace gpusim
