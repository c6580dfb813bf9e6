#include <algorithm>
#include <cmath>

#include "sim/initial/zoom.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

double ranked(std::vector<double> values, double fraction) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

double largest_coordinate(const std::array<double, 3>& x) {
  return std::max({std::abs(x[0]), std::abs(x[1]), std::abs(x[2])});
}

/// How far out an isolated system has particles whose rounding matters: those of its body, and any
/// three so close together that they are a clump of their own.
double extent_of(const Vectors& positions) {
  std::vector<double> distances;
  std::vector<std::array<double, 4>> cells;
  for (const auto& x : positions) {
    distances.push_back(largest_coordinate(x));
    if (distances.back() == 0) continue;
    const double octave = std::exp2(std::ceil(std::log2(distances.back())));
    const auto cell = [&](int axis) { return std::round(256 * x[axis] / octave); };
    cells.push_back({octave, cell(0), cell(1), cell(2)});
  }
  double extent = ranked(distances, 0.75);
  std::ranges::sort(cells);
  for (std::size_t i = 2; i < cells.size(); ++i) {
    if (cells[i] == cells[i - 2]) extent = std::max(extent, cells[i][0]);
  }
  return extent;
}

std::array<double, 3> median_velocity(const Vectors& velocities) {
  std::array<double, 3> median{};
  std::vector<double> values(velocities.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(velocities, values.begin(), [&](const auto& v) { return v[axis]; });
    median[axis] = ranked(values, 0.5);
  }
  return median;
}

double median_speed(const Vectors& velocities, const std::array<double, 3>& about) {
  std::vector<double> speeds(velocities.size());
  std::ranges::transform(velocities, speeds.begin(), [&](const auto& v) {
    return std::hypot(v[0] - about[0], v[1] - about[1], v[2] - about[2]);
  });
  return ranked(speeds, 0.5);
}

/// The mean and the dispersion, with West's running sums: a large mean does not cancel the
/// dispersion away.
Motion weighted_motion(const InputFacts& facts, PhaseSpaceSource& source) {
  Motion motion;
  constexpr std::int64_t kPiece = 1 << 18;
  const ParticleLabels& labels = *facts.labels;
  const double unit = facts.typical_speed;
  const std::int64_t size = std::min(kPiece, labels.count);
  std::vector<float> piece(3 * size);
  double mass = 0;
  double squares = 0;
  for (std::int64_t first = 0; first < labels.count; first += size) {
    const std::int64_t rows = std::min(size, labels.count - first);
    source.read_velocities(first, rows, unit, {&piece[0], &piece[size], &piece[2 * size]});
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

}  // namespace

Motion measure_motion(const Config& request, const InputFacts& facts,
                      const ParticleSource& particles) {
  if (facts.zoom) return {.relative_speed = facts.zoom->speed};
  Motion motion;
  Universe moving = facts.universe;
  if (request.generate) {
    std::ranges::copy(request.generate->velocity, motion.mean.begin());
  } else if (moving.isolated) {
    motion = weighted_motion(facts, *particles.open(moving));
  }
  moving.bulk_velocity = motion.mean;
  if (const auto source = particles.open(moving)) {
    const Vectors sample =
        sample_velocities(*source, facts.labels->count, facts.ranks, facts.typical_speed);
    const std::array<double, 3> median = median_velocity(sample);
    motion.relative_speed = median_speed(sample, median);
    if (!moving.isolated) motion.mean = median;
  }
  return motion;
}

double measure_extent(const InputFacts& facts, const ParticleSource& particles) {
  const Universe& universe = facts.universe;
  if (!universe.isolated) return universe.box_size;
  return extent_of(sample_positions(*particles.open(universe), facts.labels->count, facts.ranks,
                                    universe.radius));
}

}  // namespace gpusim
