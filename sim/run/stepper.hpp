#pragma once

#include <cstdint>
#include <memory>

#include "kernels/ops/readout.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// The particles, with the pipeline and the method that move them. Only its constructor allocates.
class Stepper {
 public:
  /// `particles` must be in the pipeline's layout.
  Stepper(const Problem& problem, ParticleStore particles, const Pipeline& pipeline,
          StageClock& clock);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  /// Reorders the particles, if the order variant finds that due.
  void order(std::int64_t step, std::int64_t steps_left);
  void reorder();

  [[nodiscard]] Gravity& gravity() { return *gravity_; }
  [[nodiscard]] Workspace& workspace() { return work_; }

  /// The particles by slot, with their velocities after the kicks of `kicks`.
  [[nodiscard]] ReadoutSource source(const KickDrift& kicks = {}) const {
    return {&work_.particles,     nullptr,    gravity_->forces(),
            work_.problem.masses, kicks.kick, kicks.far_kick};
  }

 private:
  Pipeline pipeline_;
  StageClock* clock_;
  Workspace work_;
  std::unique_ptr<OrderStage> order_;
  std::unique_ptr<PermuteStage> permute_;
  std::unique_ptr<Gravity> gravity_;
};

}  // namespace gpusim
