#pragma once

#include "kernels/hermite/pair_sums.hpp"
#include "kernels/potentials/wrapped_sum.hpp"

namespace gpusim::hermite {

using FixedProbe = potentials::Probes<double, 1>;
using WrappedProbe = potentials::WrappedProbes<double, 1>;

/// The host's field where a star will be after `delay`, if its acceleration stays as it is.
template <class Probe, potentials::With kWith>
GPUSIM_HD Probe probe_host(const potentials::Host<double>& host, const Source& star, double time,
                           double delay) {
  Probe probe{};
  for (int axis = 0; axis < 3; ++axis) {
    const double way = delay * (star.velocity[axis] + delay / 2 * star.acceleration[axis]);
    probe.x[axis][0] = star.head[axis] + (star.shift[axis] + way);
    probe.v[axis][0] = star.velocity[axis];
  }
  probe.time[0] = time + delay;
  probe.template sum<kWith>(host);
  return probe;
}

/// Adds the host to a star's pair sums. Its jerk and snap are differences over five points along
/// the orbit, so a kind of potential needs to give only its force. Returns the host's power and its
/// first two derivatives.
template <class Probe>
GPUSIM_HD Triple<double> add_host(const Task& task, const Source& star, double time, double* sums) {
  constexpr bool kHasPower = std::is_same_v<Probe, WrappedProbe>;
  constexpr double kSpacing = 0.004;  // In radians. It balances rounding against truncation.
  constexpr double kFirst[] = {1, -8, 0, 8, -1}, kSecond[] = {-1, 16, -30, 16, -1};
  const auto here = probe_host<Probe, potentials::With::rate>(task.host, star, time, 0);
  sums[kOfRates] += 4 * here.rate2[0] * here.rate2[0];
  const double longest = task.tick * static_cast<double>(task.stop);
  const double delay = kSpacing * std::fmin(1 / std::sqrt(std::sqrt(sums[kOfRates] / 4)), longest);
  const double force[3] = {here.acceleration[0][0], here.acceleration[1][0],
                           here.acceleration[2][0]};
  sums[kOfMagnitudes] += std::sqrt(inner(force, force));
  for (int axis = 0; axis < 3; ++axis) sums[kOfAcceleration + axis] += force[axis];
  Triple<double> power{};
  if constexpr (kHasPower) power.x = here.power[0];
  GPUSIM_NO_UNROLL
  for (int point = 0; point < 5; ++point) {
    if (point == 2) continue;
    const auto near =
        probe_host<Probe, potentials::With::nothing>(task.host, star, time, (point - 2) * delay);
    for (int axis = 0; axis < 3; ++axis) {
      const double change = (near.acceleration[axis][0] - force[axis]) / (12 * delay);
      sums[kOfJerk + axis] += kFirst[point] * change;
      sums[kOfSnap + axis] += kSecond[point] * change / delay;
    }
    if constexpr (kHasPower) {
      const double change = (near.power[0] - power.x) / (12 * delay);
      power.y += kFirst[point] * change;
      power.z += kSecond[point] * change / delay;
    }
  }
  return power;
}

struct StarSums {
  double of[kSums];
};

/// Likewise for a host with wrappers, and it adds that host's work over the star's step. It is out
/// of line, and takes a copy of the sums, so that other runs keep theirs in registers.
GPUSIM_HD_OUTLINE inline StarSums with_wrapped_host(const Task& task, std::int64_t star, Ticks now,
                                                    StarSums sums) {
  const Stars& stars = task.stars;
  const Triple<double> power = add_host<WrappedProbe>(
      task, stars.source(star), task.start_time + static_cast<double>(now) * task.tick, sums.of);
  const double step = static_cast<double>(now - stars.began[star]) * task.tick;
  const double work =
      stars(kWork, 0, star) + step * (power.x - step / 2 * (power.y - step / 3 * power.z));
  stars(kWork, 1, star) = work;
  if (task.pass != Pass::read) stars(kWork, 0, star) = work;
  return sums;
}

GPUSIM_HD void add_host(const Task& task, std::int64_t star, Ticks now, double* sums) {
  if (task.host.tables.count > 0) {
    StarSums all{};
    memcpy(all.of, sums, sizeof all);
    all = with_wrapped_host(task, star, now, all);
    memcpy(sums, all.of, sizeof all);
  } else if (task.host.count > 0) {
    add_host<FixedProbe>(task, task.stars.source(star),
                         task.start_time + static_cast<double>(now) * task.tick, sums);
  }
}

}  // namespace gpusim::hermite
