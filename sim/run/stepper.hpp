#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/ops/readout.hpp"
#include "kernels/ranks/migration.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// The particles, with the pipeline and the method that move them. Only its constructor allocates,
/// unless a rank's slab outgrows its room.
class Stepper {
 public:
  /// `particles` must be in the pipeline's layout, and in this rank's slab of the `whole`.
  Stepper(const Problem& whole, ParticleStore particles, const Pipeline& pipeline,
          StageClock& clock);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  /// Reorders the particles, if the order variant finds that due.
  void order(std::int64_t step, std::int64_t steps_left);
  void reorder();

  /// Among several ranks, call it whenever the particles have moved. It may replace gravity() and
  /// all in the workspace, and the forces are lost if any particle changed ranks.
  void migrate();

  [[nodiscard]] Gravity& gravity() { return *gravity_; }
  [[nodiscard]] Workspace& workspace() { return *work_; }

  /// The particles by slot, with their velocities after the kicks of `kicks`.
  [[nodiscard]] ReadoutSource source(const KickDrift& kicks = {}) const {
    return {&work_->particles, nullptr,    gravity_->forces(),
            whole_.masses,     kicks.kick, kicks.far_kick};
  }

 private:
  /// For as many particles as the store has room for.
  void build(ParticleStore particles);
  void grow(std::int64_t count);
  void recount();

  Problem whole_;
  Pipeline pipeline_;
  StageClock* clock_;
  std::optional<Workspace> work_;
  std::unique_ptr<OrderStage> order_;
  std::unique_ptr<PermuteStage> permute_;
  std::unique_ptr<Gravity> gravity_;
  std::unique_ptr<Migration> migration_;
};

}  // namespace gpusim
