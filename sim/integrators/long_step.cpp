#include "sim/integrators/long_step.hpp"

#include <bit>
#include <cmath>

#include "sim/cosmology/background.hpp"

namespace gpusim {

// With p = a^2 dx/dt and g the comoving pair sum: dp = g dt / a, and dx = p dt / a^2.
LongStep::LongStep(const Plan& plan, double start, double end) : start_(start), end_(end) {
  const Universe& universe = plan.universe;
  const auto rate = [&](int power, double unit) {
    const auto at = [&](double a) {
      if (!universe.cosmology) return unit * length();
      return unit * length() /
             (std::pow(a, power + 1) * universe.hubble_constant *
              Background(*universe.cosmology).expansion_rate(a));
    };
    return StepRate::through(at(start), at((start + end) / 2), at(end));
  };
  const Scales& scales = plan.scales;
  kick_rate_ = rate(1, scales.force / scales.momentum);
  drift_rate_ = rate(2, scales.momentum / scales.length);
}

int LongStep::least_level() const { return kLevels - 1 - std::countr_zero(tick_ | kTicks); }

float LongStep::advance(int level) {
  const float drift = drift_rate_.factor(share(), std::ldexp(1.0, -level));
  tick_ += kTicks >> level;
  return drift;
}

}  // namespace gpusim
