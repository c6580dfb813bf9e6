#pragma once

#include <functional>
#include <memory>

#include "kernels/solver/poisson_solver.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

inline std::uint64_t mesh_bytes(const Problem& problem) {
  return problem.mesh.cells() * sizeof(Word);
}

/// From the particles to a potential on the periodic mesh: reset, deposit and solve.
class MeshStages {
 public:
  using SolverFactory = std::function<std::unique_ptr<PoissonSolver>(const DensityField&)>;

  MeshStages(const GravityContext& context, const SolverFactory& make_solver);

  void find_potential();

  /// In the potential's place. Without carries, it is right only modulo 2^32.
  DensityField find_density(bool with_carries);

 private:
  void deposit(const char* stage, const DensityField& field);
  MeshTotal solve(bool with_carries);

  Workspace& work_;
  const Pipeline& pipeline_;
  StageClock& clock_;
  std::unique_ptr<ResetStage> reset_;
  std::unique_ptr<DepositStage> deposit_;
  std::unique_ptr<PoissonSolver> solver_;
  bool expects_carries_ = false;  ///< As the last step had them. It affects only the speed.
};

}  // namespace gpusim
