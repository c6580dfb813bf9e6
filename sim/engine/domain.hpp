#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "io/checkpoint/entries_fwd.hpp"
#include "kernels/ranks/migration.hpp"
#include "sim/engine/drift_watcher.hpp"
#include "sim/gravity/pipeline.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// This rank's particles: it keeps them in order, and in their slab. Once it is set up
/// it allocates nothing, unless a slab outgrows its capacity or its cuts move.
class Domain {
 public:
  /// Something that is built on the workspace, and must be built again when that grows.
  class Dependent {
   public:
    virtual void release() = 0;
    virtual void build() = 0;

    /// As in Gravity.
    [[nodiscard]] virtual const std::uint64_t* pair_work() const { return nullptr; }

   protected:
    ~Dependent() = default;
  };

  /// `particles` must be in the pipeline's layout, and in this rank's slab of the `whole`.
  Domain(const Problem& whole, ParticleStore particles, const Pipeline& pipeline,
         StageClock& clock);
  Domain(const Domain&) = delete;
  Domain& operator=(const Domain&) = delete;

  /// Call it once, first. It builds the dependent while the workspace's count is its capacity.
  void attach(Dependent& dependent);

  /// Gives the particles those of the columns that they lack. Call it before the first step.
  void declare(const ColumnSpecs& columns);

  /// Reorders the particles, if the order variant finds that due.
  void order(std::int64_t step, std::int64_t steps_left);
  void reorder();

  /// Moves the positions alone, by `factor` times the velocities.
  void drift(float factor) { drift(KickDrift{.drift = factor}); }

  /// Makes the drifts of `update`, after showing them to the watcher if it asks.
  void drift(const KickDrift& update, const DriftSpan& span);

  /// It must outlive every later step.
  void set_watcher(DriftWatcher& watcher) { watcher_ = &watcher; }
  [[nodiscard]] bool is_watched(const DriftSpan& span) const {
    return watcher_ != nullptr && watcher_->watches(span);
  }

  /// Among several ranks, call it whenever the particles have moved. It may replace all in the
  /// workspace, and the forces are lost if any particle changed ranks.
  void migrate();

  /// In its place, after a step whose forces on all particles have just been used. From time to
  /// time it first moves the cuts between the slabs, to even out the ranks' work.
  void balance_and_migrate();

  /// The cuts, which TreePM's bits depend on. Both are collective.
  [[nodiscard]] Entries save() const;
  void load(const Entries& entries);

  [[nodiscard]] Workspace& workspace() { return *work_; }
  [[nodiscard]] const ParticleStore& particles() const { return work_->particles; }
  [[nodiscard]] const Problem& whole() const { return whole_; }
  [[nodiscard]] const Pipeline& pipeline() const { return pipeline_; }
  [[nodiscard]] StageClock& clock() const { return *clock_; }

 private:
  /// For as many particles as the store has capacity for.
  void build(ParticleStore particles);
  void renew_migration();
  void grow(std::int64_t count);
  void drift(const KickDrift& update);
  void recount();
  void move_cuts(const SlabCuts& cuts);

  Problem whole_;
  Pipeline pipeline_;
  StageClock* clock_;
  std::optional<Workspace> work_;
  std::unique_ptr<OrderStage> order_;
  std::unique_ptr<PermuteStage> permute_;
  std::unique_ptr<Migration> migration_;
  Dependent* dependent_ = nullptr;
  DriftWatcher* watcher_ = nullptr;
  std::int64_t chances_to_balance_ = 0;
};

}  // namespace gpusim
