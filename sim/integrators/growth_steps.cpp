#include "sim/integrators/growth_steps.hpp"

namespace gpusim {
namespace {

/// dE/dD.
double second_order_slope(const Growth& growth) {
  return growth.second * growth.second_rate / (growth.first * growth.first_rate);
}

}  // namespace

GrowthEpoch::GrowthEpoch(const Background& background, double a)
    : time(a),
      growth(background.growth(a)),
      momentum(a * a * background.expansion_rate(a) * growth.first * growth.first_rate) {}

double kept_share(Integrator integrator, const GrowthEpoch& from, const GrowthEpoch& to) {
  if (integrator == Integrator::fastpm) return from.momentum / to.momentum;
  const double half = (to.growth.first - from.growth.first) / 2;
  const double middle = from.growth.first + half;
  const double slope = second_order_slope(from.growth);
  // The second-order part of the force, over D, where the first drift leaves the particles.
  const double acceleration = (from.growth.second + slope * half) / middle - middle;
  return (second_order_slope(to.growth) - acceleration) / (slope - acceleration);
}

GrowthStep growth_step(Integrator integrator, double omega_m, const GrowthEpoch& from,
                       const GrowthEpoch& to) {
  const double half = (to.growth.first - from.growth.first) / 2;
  const double kept = kept_share(integrator, from, to);
  // In linear theory, g over 1.5 omega_m D is dx/dD.
  return {.first_drift = half / from.momentum,
          .damping = kept * to.momentum / from.momentum,
          .kick = (1 - kept) * to.momentum / (1.5 * omega_m * (from.growth.first + half)),
          .second_drift = half / to.momentum};
}

}  // namespace gpusim
