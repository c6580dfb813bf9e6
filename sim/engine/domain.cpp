#include "sim/engine/domain.hpp"

#include <algorithm>
#include <utility>

#include "io/checkpoint/entries.hpp"
#include "kernels/particles/drift.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/slab_balance.hpp"

namespace gpusim {

Domain::Domain(const Problem& whole, ParticleStore particles, const Pipeline& pipeline,
               StageClock& clock)
    : whole_(whole), pipeline_(pipeline), clock_(&clock) {
  build(std::move(particles));
  renew_migration();
}

void Domain::build(ParticleStore particles) {
  const Problem largest = own_part(whole_, particles.capacity());
  work_.emplace(largest, std::move(particles), pipeline_.reorders());
  order_ = pipeline_.make<OrderStage>(work_->device, work_->problem);
  permute_ = pipeline_.make<PermuteStage>(work_->device, work_->problem);
}

void Domain::renew_migration() {
  migration_.reset();
  if (whole_.ranks.are_several())
    migration_ = std::make_unique<Migration>(work_->device, whole_, work_->particles.format());
}

void Domain::declare(const ColumnSpecs& columns) {
  if (columns.empty()) return;
  work_->particles.declare(columns);
  renew_migration();
}

void Domain::attach(Dependent& dependent) {
  dependent_ = &dependent;
  dependent.build();
  if (whole_.ranks.are_several()) recount();
}

void Domain::grow(std::int64_t count) {
  ParticleStore particles = std::move(work_->particles);
  const bool expects_carries = work_->expects_carries;  // All ranks must expect the same.
  dependent_->release();
  order_.reset();
  permute_.reset();
  work_.reset();
  particles.reserve(count);
  build(std::move(particles));
  attach(*dependent_);
  work_->expects_carries = expects_carries;
}

void Domain::drift(const KickDrift& update, const DriftSpan& span) {
  if (is_watched(span)) watcher_->watch(*work_, update, span);
  drift(update);
}

void Domain::drift(const KickDrift& update) {
  clock_->time("drift", "", [&] {
    drift_particles(*work_, update);
    return work_->problem.is_compact() ? 0 : work_->problem.count * 3 * sizeof(Vec3);
  });
}

void Domain::recount() {
  work_->problem.count = work_->particles.count();
  work_->patches.cut_evenly(work_->problem.count);
}

void Domain::migrate() {
  if (!migration_) return;
  const bool was_by_tile = work_->patches.are_by_tile();
  clock_->time("migrate", "", [&] {
    const std::int64_t most = migration_->plan(work_->particles);
    if (most > work_->particles.capacity()) grow(most);
    const std::int64_t before = work_->particles.count();
    if (migration_->move(work_->particles)) {
      work_->problem.count = work_->particles.count();
      if (!work_->patches.are_by_tile() || !work_->patches.take_in(before, work_->problem.count))
        recount();
    }
    return before * sizeof(float);
  });
  if (was_by_tile && !work_->patches.are_by_tile()) reorder();
}

void Domain::move_cuts(const SlabCuts& cuts) {
  whole_.cuts = cuts;
  renew_migration();
  grow(migration_->plan(work_->particles));
}

void Domain::balance_and_migrate() {
  // New cuts cost a rebuild of the meshes and their plans, so a small gain has to wait its turn.
  const bool is_due = chances_to_balance_++ % 8 == 0;
  if (balanced_bins(whole_) > 0 && (is_due || whole_.has_pair_forces())) {
    clock_->time("balance", "", [&] {
      const SlabLoad load = measure_load(whole_, work_->particles, dependent_->pair_work());
      if (const std::optional<SlabCuts> cuts = better_cuts(whole_, load, is_due ? 0.1 : 0.25))
        move_cuts(*cuts);
    });
  }
  migrate();
}

Entries Domain::save() const {
  return {{"cuts", whole_.cuts.starts()}, {"chances_to_balance", chances_to_balance_}};
}

void Domain::load(const Entries& entries) {
  load_entry(entries, "chances_to_balance", chances_to_balance_);
  const std::vector<int> starts = load_items<int>(entries, "cuts");
  const bool fits = std::ssize(starts) == whole_.ranks.count + 1 && starts.front() == 0 &&
                    starts.back() == balanced_bins(whole_) && std::ranges::is_sorted(starts);
  if (!fits) return;  // They were even, or for another number of ranks.
  move_cuts(SlabCuts(starts));
  migrate();
}

void Domain::order(std::int64_t step, std::int64_t steps_left) {
  if (order_->due(*work_, step, steps_left)) reorder();
}

void Domain::reorder() {
  clock_->time("order", pipeline_[OrderStage::kKey].name,
               [&] { return order_->plan(*work_, permute_->direction()); });
  clock_->time("permute", pipeline_[PermuteStage::kKey].name, [&] {
    permute_->run(*work_);
    return 2 * work_->particles.bytes() + work_->problem.count * sizeof(Word);
  });
}

}  // namespace gpusim
