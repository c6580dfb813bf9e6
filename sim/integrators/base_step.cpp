#include "sim/integrators/base_step.hpp"

#include <cmath>

#include "sim/cosmology/background.hpp"
#include "sim/integrators/leapfrog_steps.hpp"

namespace gpusim {

// With p = a^2 dx/dt and g the comoving pair sum, dp = g dt / a and dx = p dt / a^2.
BaseStep::BaseStep(const ParticleSystem& system, const Place& place) : place_(place) {
  const Universe& universe = system.universe;
  const auto rate = [&](int power, double unit) {
    const auto at = [&](double a) {
      if (!universe.cosmology) return unit * length();
      return unit * length() /
             (std::pow(a, power + 1) * universe.hubble_constant *
              Background(*universe.cosmology).expansion_rate(a));
    };
    return StepRate::through(at(place.start), at((place.start + place.end) / 2), at(place.end));
  };
  const Scales& scales = system.scales;
  kick_rate_ = rate(1, scales.force / scales.momentum);
  drift_rate_ = rate(2, scales.momentum / scales.length);
}

int BaseStep::level_of(double step) const {
  int level = 0;
  while (level < kLevels - 1 && std::ldexp(length(), -level) > 1.001 * step) ++level;
  return level;
}

float BaseStep::advance(int level) {
  const float drift = drift_rate_.factor(share(), std::ldexp(1.0, -level));
  place_.tick += kTicks >> level;
  return drift;
}

double step_by_halving(const TimeState& state, double start, double stop, double longest) {
  const double left = stop - state.time;
  if (!(longest > 1e-14 * std::abs(state.time) && longest > 0)) refuse_step(state, longest);
  double step = stop - start;
  while (step > longest) step /= 2;
  for (double part = step; part > step / 1024; part /= 2) {
    const double parts = std::round(left / part);
    if (parts >= 1 && std::abs(left / part - parts) < 5e-4) return stop - (parts - 1) * part;
  }
  // The run has left those times, by a stop that came later or by far shorter steps.
  const double end = stop - std::floor(left / step) * step;
  if (!(end > state.time)) refuse_step(state, longest);
  return end;
}

}  // namespace gpusim
