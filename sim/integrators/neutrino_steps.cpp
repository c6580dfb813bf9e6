#include "sim/integrators/neutrino_steps.hpp"

#include "sim/cosmology/neutrino_response.hpp"

namespace gpusim {
namespace {

struct LinearMode {
  double position, momentum;
};

/// The growing mode at that epoch, by k.
auto growing_mode(const NeutrinoResponse& neutrinos, const GrowthEpoch& epoch) {
  return [epoch, growth = neutrinos.extra_growth(epoch.time),
          rate = neutrinos.extra_rate(epoch.time)](double k) {
    const double extra = growth(k);
    return LinearMode{epoch.growth.first * extra,
                      epoch.momentum * extra * (1 + rate(k) / epoch.growth.first_rate)};
  };
}

}  // namespace

Sensitivity Sensitivity::before(const GrowthStep& step, double omega_m) const {
  const double to_new_momentum = momentum + position * step.second_drift;
  const double to_middle = position + to_new_momentum * step.kick * 1.5 * omega_m;
  return {to_middle, to_new_momentum * step.damping + to_middle * step.first_drift};
}

Sensitivity Sensitivity::of_growing_mode(const GrowthEpoch& epoch) {
  return {0.6, 0.4 * epoch.growth.first / epoch.momentum};
}

bool needs_step_gain(const LinearTheory& linear, double from, double to) {
  return linear.neutrinos && to > 1.1 * from;
}

LinearTheory::Curve step_gain(const LinearTheory& linear, const GrowthStep& step,
                              const GrowthEpoch& from, const GrowthEpoch& to, Sensitivity after) {
  return [step, after, omega_m = linear.cosmology.omega_m,
          at_start = growing_mode(*linear.neutrinos, from),
          at_end = growing_mode(*linear.neutrinos, to)](double k) {
    const LinearMode start = at_start(k), end = at_end(k);
    const double middle = start.position + step.first_drift * start.momentum;
    const double wanted =
        (after.position * (end.position - middle) + after.momentum * end.momentum) /
        (after.position * step.second_drift + after.momentum);
    return (wanted - step.damping * start.momentum) / (step.kick * 1.5 * omega_m * middle);
  };
}

}  // namespace gpusim
