#include <fmt/format.h>

#include "io/output/output_folder.hpp"
#include "sim/analysis/earlier_output.hpp"
#include "sim/analysis/snapshots.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

namespace {

class SnapshotObserver final : public RunObserver {
 public:
  explicit SnapshotObserver(const ObserverContext& context)
      : context_(context),
        snapshots_(context.plan, context.config_text, context.device, context.log) {}

  [[nodiscard]] Need need(const Moment& moment) const override {
    return moment.output ? Need::potentials : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const Plan& plan = context_.plan;
    const double time = seen.moment.output->time;
    const std::int64_t index = seen.moment.output->index;
    if (plan.ranks().any(is_earlier_output(context_, kSnapshotFiles, index, time))) return;
    const std::filesystem::path file = context_.files->to_write(kSnapshotFiles, index);
    const auto& find_bound = context_.shared->find_bound;
    const std::uint8_t* is_bound =
        plan.config.output.bound && find_bound ? find_bound(seen).is_bound : nullptr;
    context_.clock.time_on_host("write", [&] {
      return snapshots_.write(
          file, time, seen.by_row(), [&] { return seen.forces->find_density(); }, is_bound);
    });
    // An earlier process may have written this one on another number of ranks.
    if (plan.ranks().is_first()) {
      if (plan.ranks().are_several()) std::filesystem::remove(file);
      remove_pieces(file, plan.ranks().are_several() ? plan.ranks().count : 0);
    }
    context_.log.note(fmt::format("wrote {} at {} = {:g}", snapshots_.name_of(file),
                                  plan.universe.cosmology ? "a" : "t", time));
  }

 private:
  ObserverContext context_;
  Snapshots snapshots_;
};

std::unique_ptr<RunObserver> make_snapshot_observer(const ObserverContext& context) {
  if (context.files == nullptr || !context.plan.config.output.snapshots) return nullptr;
  return std::make_unique<SnapshotObserver>(context);
}

// Late, since its density takes the place of the forces, which would have to be found again.
const ObserverRegistration snapshot_observer_registration({.name = "snapshots",
                                                           .turn = 90,
                                                           .make = make_snapshot_observer});

}  // namespace

}  // namespace gpusim
