#pragma once

#include <cstdint>
#include <memory>

#include "kernels/solver/poisson_solver.hpp"
#include "sim/run/pipeline.hpp"
#include "sim/run/stage_clock.hpp"

namespace gpusim {

/// The particle-mesh step, through one pipeline. Only its constructor allocates.
class Stepper {
 public:
  /// `particles` must be in the pipeline's layout.
  Stepper(const Problem& problem, ParticleStore particles, const Pipeline& pipeline,
          StageClock& clock);

  /// Reorders the particles, if the order variant finds that due.
  void order(std::int64_t step, std::int64_t steps_left);
  void reorder();

  /// Leaves the potential of the particles on the mesh.
  void find_potential();

  /// Kicks each particle by its force in that potential, and drifts it.
  void push(const KickDrift& update);

  /// Leaves the density on the mesh, in the potential's place. Without carries, it is right only
  /// modulo 2^32.
  DensityField find_density(bool with_carries);

  [[nodiscard]] Workspace& workspace() { return work_; }

 private:
  void deposit(const char* stage, const DensityField& field);
  MeshTotal solve(bool with_carries);
  [[nodiscard]] DensityField field_with_carries() const;

  Pipeline pipeline_;
  StageClock* clock_;
  Workspace work_;
  std::unique_ptr<OrderStage> order_;
  std::unique_ptr<PermuteStage> permute_;
  std::unique_ptr<ResetStage> reset_;
  std::unique_ptr<DepositStage> deposit_;
  std::unique_ptr<GatherStage> gather_;
  std::unique_ptr<PoissonSolver> solver_;
  bool expects_carries_ = false;  ///< As the last step had them. It affects only the speed.
};

/// The name of the stage that the gather variant does.
inline constexpr const char* kPushStage = "gather+kick+drift";

}  // namespace gpusim
