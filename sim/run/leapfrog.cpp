#include "sim/run/leapfrog.hpp"

#include <algorithm>

#include "sim/cosmology/background.hpp"

namespace gpusim {

// With p = a^2 dx/dt and g the comoving pair sum: dp = g dt / a, and dx = p dt / a^2.

double Leapfrog::time_integral(double from, double to, int power) const {
  if (!universe_.cosmology) return to - from;
  return Background(*universe_.cosmology).time_integral(from, to, power) /
         universe_.hubble_constant;
}

float Leapfrog::kick(double from, double to) const {
  return static_cast<float>(time_integral(from, to, 1) * scales_.force / scales_.momentum);
}

KickDrift Leapfrog::update(std::int64_t step) const {
  const double next = schedule_.time(std::min(step + 1, schedule_.steps()));
  const double drift =
      time_integral(schedule_.time(step), next, 2) * scales_.momentum / scales_.length;
  return {kick(schedule_.middle(step - 1), schedule_.middle(step)), static_cast<float>(drift)};
}

float Leapfrog::synchronising_kick(std::int64_t step) const {
  return kick(schedule_.middle(step - 1), schedule_.time(step));
}

}  // namespace gpusim
