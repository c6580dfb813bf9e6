#include "sim/analysis/snapshot_errors.hpp"

#include <algorithm>
#include <cmath>

#include "io/output/noise.hpp"
#include "sim/system/vector_sample.hpp"

namespace gpusim {
namespace {

/// The median distance from the point of the medians, which no outlier moves.
double median_spread(const std::vector<Vec3>& vectors) {
  std::vector<double> along(vectors.size()), squares(vectors.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(vectors, along.begin(), [axis](const Vec3& v) { return v[axis]; });
    const double middle = median_of(along);
    for (std::size_t i = 0; i < along.size(); ++i) squares[i] += std::pow(along[i] - middle, 2);
  }
  return std::sqrt(median_of(squares));
}

}  // namespace

SnapshotErrors choose_snapshot_errors(const Plan& plan, const ReadoutSource& source, double time) {
  const Problem& problem = plan.problem;
  const auto spread = [&](Quantity quantity) {
    return median_spread(sample_vectors(problem, source, quantity));
  };
  double position = spread(Quantity::position) / 4096;
  if (problem.is_periodic())
    position =
        std::min(position, problem.mesh.box / std::cbrt(static_cast<double>(problem.count)) / 512);
  if (problem.has_pair_forces()) {
    const Softening& softening = problem.softening;
    const double least = *std::min_element(softening.radii, softening.radii + softening.ranges);
    position =
        std::min(position, least / (softening.is_plummer ? 1 : Softening::kSplineRadius) / 16);
  }
  const double a = scale_factor(plan.universe, time);
  return {position * plan.scales.length,
          spread(Quantity::velocity) / 1024 * plan.scales.peculiar_velocity(a)};
}

}  // namespace gpusim
