#pragma once

#include <memory>
#include <optional>

#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/ranks/ghost_planes.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

inline std::uint64_t mesh_bytes(const Problem& problem) {
  return problem.mesh.stored_cells() * sizeof(Word);
}

/// From the particles to a potential on the periodic mesh: reset, deposit and solve.
class MeshStages {
 public:
  explicit MeshStages(const GravityContext& context);

  /// What its solver and its exchanges with other ranks take.
  static std::uint64_t bytes_for(DeviceKind kind, const Problem& problem);

  void find_potential();
  [[nodiscard]] PoissonSolver& solver() { return *solver_; }
  [[nodiscard]] const ModeGains* mode_gains() const { return solver_->gains(); }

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
  std::optional<GhostPlanes> density_ghosts_, potential_ghosts_;
};

}  // namespace gpusim
