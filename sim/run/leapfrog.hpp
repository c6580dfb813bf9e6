#pragma once

#include <cstdint>
#include <utility>

#include "kernels/physics/push.hpp"
#include "sim/run/scales.hpp"
#include "sim/run/schedule.hpp"

namespace gpusim {

/// Kick-drift-kick, with the kicks on either side of a force evaluation merged. So velocities lag
/// positions by half a step, but at the start and the end.
class Leapfrog {
 public:
  Leapfrog(const Universe& universe, const Scales& scales, Schedule schedule)
      : universe_(universe), scales_(scales), schedule_(std::move(schedule)) {}

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }

  /// What follows the force evaluation at time(step), for a step from 0 to steps().
  [[nodiscard]] KickDrift update(std::int64_t step) const;

  /// The part of that kick which brings velocities to time(step).
  [[nodiscard]] float synchronising_kick(std::int64_t step) const;

 private:
  [[nodiscard]] float kick(double from, double to) const;
  [[nodiscard]] double time_integral(double from, double to, int power) const;

  Universe universe_;
  Scales scales_;
  Schedule schedule_;
};

}  // namespace gpusim
