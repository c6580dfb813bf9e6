#include "io/input/fault.hpp"
#include "kernels/halos/remnant_finder.hpp"
#include "sim/engine/observer.hpp"

namespace gpusim {

namespace {

bool wants_remnant(const OutputConfig& output) {
  return output.bound ||
         (output.view == PictureView::remnant && (output.images || output.frames_every > 0));
}

/// Finds the remnant for the diagnostics, the pictures and the snapshots: once at a moment, for
/// whichever asks first.
class BoundObserver final : public Observer {
 public:
  explicit BoundObserver(const ObserverContext& context)
      : subject_(context.subject),
        clock_(context.clock),
        finder_(context.device, subject_.problem,
                subject_.scales.potential / std::pow(subject_.scales.momentum, 2),
                Remnant::kShares) {
    context.shared->find_bound = [this](const Observation& seen) { return find(seen); };
  }

  [[nodiscard]] Need need(const Moment& /*moment*/) const override { return Need::nothing; }
  void observe(const Observation& /*seen*/) override {}

 private:
  BoundParticles find(const Observation& seen) {
    if (std::exchange(step_, seen.moment.step) != seen.moment.step) {
      clock_.time("bound", "", [&] {
        remnant_ = in_run_units(finder_.find(seen.by_row()), seen.moment.time);
        return 0;
      });
    }
    return {remnant_, finder_.is_bound()};
  }

  [[nodiscard]] Remnant in_run_units(const RemnantFinder::Result& found, double time) const {
    if (found.count == 0) return {time};
    const Scales& scales = subject_.scales;
    const Universe& universe = subject_.setup.universe;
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

  Subject subject_;
  StageClock& clock_;
  RemnantFinder finder_;
  std::int64_t step_ = -1;
  Remnant remnant_;
};

void check_remnant_keys(Setup& setup) {
  const OutputConfig& output = setup.config.output;
  if (!wants_remnant(output)) return;
  const char* key = output.bound ? "output.bound" : "output.view";
  if (!setup.universe.isolated)
    refuse("{}: only an isolated system has a bound remnant, and this box is periodic", key);
  if (setup.config.gravity.method == GravityMethod::none)
    refuse(R"({}: nothing is bound under gravity.method = "none")", key);
}

const ObserverRegistration bound_observer_registration(
    {.name = "bound",
     .turn = 3,
     .resolve = check_remnant_keys,
     .bytes =
         [](const Subject& subject, std::int64_t /*capacity*/) {
           return ObserverKind::Bytes{.own = wants_remnant(subject.output())
                                                 ? RemnantFinder::bytes_for(subject.problem)
                                                 : 0};
         },
     .make = [](const ObserverContext& context) -> std::unique_ptr<Observer> {
       if (!wants_remnant(context.subject.output())) return nullptr;
       return std::make_unique<BoundObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
