#include "io/input/fault.hpp"
#include "kernels/halos/remnant_finder.hpp"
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
      : plan_(context.plan),
        clock_(context.clock),
        finder_(context.device, plan_.problem,
                plan_.scales.potential / std::pow(plan_.scales.momentum, 2), Remnant::kShares) {
    context.shared->find_bound = [this](const Readout& seen) { return find(seen); };
  }

 private:
  BoundParticles find(const Readout& seen) {
    if (std::exchange(step_, seen.moment.step) != seen.moment.step) {
      clock_.time("bound", "",
                  [&] { remnant_ = in_run_units(finder_.find(seen.by_row()), seen.moment.time); });
    }
    return {remnant_, finder_.is_bound()};
  }

  [[nodiscard]] Remnant in_run_units(const RemnantFinder::Result& found, double time) const {
    if (found.count == 0) return {time};
    const Scales& scales = plan_.scales;
    const Universe& universe = plan_.universe;
    Remnant remnant{time,
                    found.mass * scales.mass_unit,
                    found.count,
                    universe.origin_at(time),
                    universe.bulk_velocity,
                    found.radii};
    for (int axis = 0; axis < 3; ++axis) {
      remnant.centre[axis] += found.centre[axis] * scales.length;
      remnant.velocity[axis] += found.velocity[axis] * scales.momentum;
    }
    for (double& radius : remnant.radii) radius *= scales.length;
    return remnant;
  }

  const Plan& plan_;
  StageClock& clock_;
  RemnantFinder finder_;
  std::int64_t step_ = -1;
  Remnant remnant_;
};

void check_remnant_keys(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (!wants_remnant(output)) return;
  const char* key = output.bound ? "output.bound" : "output.view";
  if (!plan.universe.isolated)
    refuse("{}: only an isolated system has a bound remnant, and this box is periodic", key);
  if (plan.config.gravity.method == GravityMethod::none)
    refuse(R"({}: nothing is bound under gravity.method = "none")", key);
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
