#include "sim/setup/bulk_velocity.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "sim/setup/file_source.hpp"
#include "sim/setup/generated_source.hpp"
#include "sim/setup/host.hpp"
#include "sim/setup/host_orbit.hpp"

namespace gpusim {

namespace {

struct Motion {
  std::array<double, 3> mean{};
  double dispersion = 0;  ///< In three dimensions.
};

/// Weighted by mass, with West's running sums: a large mean does not cancel the dispersion away.
Motion measure_motion(const Setup& setup) {
  Motion motion;
  if (!setup.file) {
    std::ranges::copy(setup.config.generate->velocity, motion.mean.begin());
    return motion;
  }
  constexpr std::int64_t kPiece = 1 << 18;
  const ParticleLabels& labels = setup.labels;
  const double unit = typical_speed(setup);
  const std::int64_t size = std::min(kPiece, labels.count);
  std::vector<float> piece(3 * size);
  double mass = 0;
  double squares = 0;
  for (std::int64_t first = 0; first < labels.count; first += size) {
    const std::int64_t rows = std::min(size, labels.count - first);
    setup.source->read_velocities(first, rows, unit, {&piece[0], &piece[size], &piece[2 * size]});
    for (std::int64_t i = 0; i < rows; ++i) {
      const double weight = labels.mass(first + i) / labels.total_mass;
      if (weight == 0) continue;
      const double share = weight / (mass += weight);
      for (int axis = 0; axis < 3; ++axis) {
        const double excess = unit * piece[axis * size + i] - motion.mean[axis];
        motion.mean[axis] += share * excess;
        squares += weight * (1 - share) * excess * excess;
      }
    }
  }
  motion.dispersion = std::sqrt(squares);
  return motion;
}

/// Whether the host leaves the system near enough to a straight line. A continued run must keep its
/// frame, so only the time to its first end counts.
bool moves_straight(const Setup& setup, const std::array<double, 3>& velocity) {
  const Config& config = setup.config;
  if (config.gravity.method == GravityMethod::none) return false;
  const auto is_known = [](const auto& table) { return is_built_in(table.second); };
  if (!std::ranges::all_of(config.external, is_known)) return false;
  const std::vector<double>& ends = config.time.earlier_ends;
  const Excursion path =
      follow_centre(setup, velocity, ends.empty() ? *config.time.end : ends.front());
  return path.from_line <= path.from_start / 2;
}

}  // namespace

double take_out_bulk_velocity(Setup& setup, const Log& log) {
  Universe& universe = setup.universe;
  if (!universe.isolated) return 0;
  const auto [mean, dispersion] = measure_motion(setup);
  const double speed = std::hypot(mean[0], mean[1], mean[2]);
  const Excursion path = follow_centre(setup, mean, *setup.config.time.end);
  setup.orbit.reach = path.from_host;
  // As speeds, for a system in a host.
  const double span = std::abs(*setup.config.time.end - *setup.config.time.start);
  const bool orbits = !setup.config.external.empty() && span > 0;
  if (speed <= dispersion / 4 || !moves_straight(setup, mean))
    return orbits ? path.from_start / span : speed;

  // With as few bits as it can do with, so that subtracting it seldom rounds a float.
  const double grid = std::exp2(std::round(std::log2(dispersion / 4096)));
  for (int axis = 0; axis < 3; ++axis) {
    universe.bulk_velocity[axis] =
        mean[axis] - (std::isnormal(grid) ? std::remainder(mean[axis], grid) : 0);
  }
  universe.origin_time = *setup.config.time.start;
  setup.source = setup.file ? open_file_source(setup) : open_generated_source(setup);
  const auto& [x, y, z] = universe.bulk_velocity;
  log.note(
      fmt::format("  bulk velocity: ({:.6g}, {:.6g}, {:.6g}), taken out for the run and given back "
                  "in its outputs",
                  x, y, z));
  return (std::isnormal(grid) ? grid : 0) + (orbits ? path.from_line / span : 0);
}

}  // namespace gpusim
