#include "sim/analysis/remnants.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

namespace {

bool wants_remnant(const OutputConfig& output) {
  return output.bound ||
         (output.view == PictureView::remnant && (output.images || output.frames_every > 0));
}

/// Finds the remnant for the diagnostics, the pictures and the snapshots: once at a moment, for
/// whichever asks first.
class BoundObserver final : public RunObserver {
 public:
  explicit BoundObserver(const ObserverContext& context)
      : clock_(context.clock),
        finder_(context.plan, context.device,
                choose_candidates(*context.plan.labels, context.plan.config.output)) {
    context.shared->find_bound = [this](const Readout& seen) { return find(seen); };
  }

 private:
  BoundParticles find(const Readout& seen) {
    if (std::exchange(step_, seen.moment.step) != seen.moment.step)
      clock_.time("bound", "", [&] { remnant_ = finder_.find(seen); });
    return {remnant_, finder_.is_bound()};
  }

  StageClock& clock_;
  Remnants finder_;
  std::int64_t step_ = -1;
  Remnant remnant_;
};

void check_remnant_keys(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (!wants_remnant(output)) return;
  require_self_gravity(plan, output.bound ? "output.bound" : "output.view");
  if (!output.bound_types.empty() || !output.bound_ids.empty() || !output.bound_id_range.empty())
    choose_candidates(*plan.labels, output);
}

const ObserverRegistration bound_observer_registration(
    {.name = "bound",
     .turn = 3,
     .check = check_remnant_keys,
     .bytes =
         [](const Plan& plan, std::int64_t /*capacity*/) {
           return ObserverKind::Bytes{.own = wants_remnant(plan.config.output)
                                                 ? RemnantFinder::bytes_for(plan.problem)
                                                 : 0};
         },
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       if (!wants_remnant(context.plan.config.output)) return nullptr;
       return std::make_unique<BoundObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
