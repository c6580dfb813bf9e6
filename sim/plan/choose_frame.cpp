#include <algorithm>
#include <cmath>

#include "sim/plan/choices.hpp"

namespace gpusim {
namespace {

Excursion path_until(double end, const Config& config, const InputFacts& facts) {
  return follow_centre(facts.orbit, *facts.orbit.host, facts.universe.radius, facts.motion.mean,
                       *config.time.start, end);
}

/// Whether the host leaves the system near enough to a straight line. A continued run must keep its
/// frame, so only the time to its first end counts.
bool moves_straight(const Config& config, const InputFacts& facts) {
  if (config.gravity.method == GravityMethod::none) return false;
  if (config.time.integrator == Integrator::hermite) return false;  // It has digits to spare.
  if (!are_built_in(config.external)) return false;
  const std::vector<double>& ends = config.time.earlier_ends;
  const Excursion path = path_until(ends.empty() ? *config.time.end : ends.front(), config, facts);
  return path.from_line <= path.from_start / 2;
}

}  // namespace

MovingFrame choose_frame(const Config& config, const InputFacts& facts, Remarks& remarks) {
  Universe universe = facts.universe;
  if (!universe.isolated) return {universe};
  const std::array<double, 3>& mean = facts.motion.mean;
  const double speed = std::hypot(mean[0], mean[1], mean[2]);
  const Excursion path = path_until(*config.time.end, config, facts);
  const double span = std::abs(*config.time.end - *config.time.start);
  const bool orbits = !config.external.empty() && span > 0;
  if (!config.particles.subtract_bulk_velocity || speed <= facts.motion.dispersion / 4 ||
      !moves_straight(config, facts))
    return {universe, orbits ? path.from_start / span : speed, path.from_host};

  // With as few bits as it can do with, so that subtracting it seldom rounds a float.
  const double grid = std::exp2(std::round(std::log2(facts.motion.dispersion / 4096)));
  for (int axis = 0; axis < 3; ++axis) {
    universe.bulk_velocity[axis] =
        mean[axis] - (std::isnormal(grid) ? std::remainder(mean[axis], grid) : 0);
  }
  universe.origin_time = *config.time.start;
  const auto& [x, y, z] = universe.bulk_velocity;
  remarks.note(
      "bulk velocity: ({:.6g}, {:.6g}, {:.6g}), taken out for the run and given back in its "
      "outputs",
      x, y, z);
  return {universe, (std::isnormal(grid) ? grid : 0) + (orbits ? path.from_line / span : 0),
          path.from_host};
}

}  // namespace gpusim
