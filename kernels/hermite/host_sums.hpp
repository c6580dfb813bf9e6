#pragma once

#include "kernels/hermite/pair_sums.hpp"
#include "kernels/potentials/field_sum.hpp"

namespace gpusim::hermite {

/// The host's field where a star will be after `delay`, if its acceleration stays as it is.
template <potentials::With kWith>
GPUSIM_HD potentials::Probes<double, 1> probe_host(const potentials::Host<double>& host,
                                                   const Source& star, double time, double delay) {
  potentials::Probes<double, 1> probe{};
  for (int axis = 0; axis < 3; ++axis) {
    const double way = delay * (star.velocity[axis] + delay / 2 * star.acceleration[axis]);
    probe.x[axis][0] = star.head[axis] + (star.shift[axis] + way);
    probe.v[axis][0] = star.velocity[axis];
  }
  probe.time[0] = time + delay;
  probe.sum<kWith>(host);
  return probe;
}

/// Adds the host to a star's pair sums. Its jerk and snap are differences over five points along
/// the orbit, so a kind of potential needs to give only its force.
GPUSIM_HD void add_host(const Task& task, const Source& star, double time, double* sums) {
  constexpr double kSpacing = 0.004;  // In radians. It balances rounding against truncation.
  constexpr double kFirst[] = {1, -8, 0, 8, -1}, kSecond[] = {-1, 16, -30, 16, -1};
  const auto here = probe_host<potentials::With::rate>(task.host, star, time, 0);
  sums[kOfRates] += 4 * here.rate2[0] * here.rate2[0];
  const double longest = task.tick * static_cast<double>(task.stop);
  const double delay = kSpacing * std::fmin(1 / std::sqrt(std::sqrt(sums[kOfRates] / 4)), longest);
  const double force[3] = {here.acceleration[0][0], here.acceleration[1][0],
                           here.acceleration[2][0]};
  sums[kOfMagnitudes] += std::sqrt(inner(force, force));
  for (int axis = 0; axis < 3; ++axis) sums[kOfAcceleration + axis] += force[axis];
  GPUSIM_NO_UNROLL
  for (int point = 0; point < 5; ++point) {
    if (point == 2) continue;
    const auto near =
        probe_host<potentials::With::nothing>(task.host, star, time, (point - 2) * delay);
    for (int axis = 0; axis < 3; ++axis) {
      const double change = (near.acceleration[axis][0] - force[axis]) / (12 * delay);
      sums[kOfJerk + axis] += kFirst[point] * change;
      sums[kOfSnap + axis] += kSecond[point] * change / delay;
    }
  }
}

}  // namespace gpusim::hermite
