#include "io/input/fault.hpp"
#include "io/input/position_sample.hpp"
#include "sim/setup/generated_source.hpp"
#include "sim/setup/host_orbit.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {
namespace {

using Point = std::array<double, 3>;
using Points = std::vector<Point>;

/// The value of `measure` that this fraction of the points stay below, interpolated.
template <typename Measure>
double quantile(const Points& points, double fraction, Measure measure) {
  if (points.empty()) return 0;
  std::vector<double> values(points.size());
  std::transform(points.begin(), points.end(), values.begin(), measure);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::nth_element(values.begin(), below, values.end());
  const double rest = rank - std::floor(rank);
  return rest == 0 ? *below : std::lerp(*below, *std::min_element(below + 1, values.end()), rest);
}

double distance_holding(const Points& points, double fraction, const Point& centre) {
  return quantile(points, fraction, [&](const Point& x) {
    return std::hypot(x[0] - centre[0], x[1] - centre[1], x[2] - centre[2]);
  });
}

Point median_of(const Points& points) {
  Point median{};
  for (int axis = 0; axis < 3; ++axis) {
    median[axis] = quantile(points, 0.5, [axis](const Point& x) { return x[axis]; });
  }
  return median;
}

/// The median, with as few bits as it can do with, so that subtracting it seldom rounds a float.
Point find_origin(const Points& points, bool centres_a_mesh) {
  Point origin = median_of(points);
  const double radius = distance_holding(points, 0.5, origin);
  const double grid = std::exp2(std::round(std::log2(radius / 16)));
  if (!std::isnormal(grid)) return origin;
  for (double& x : origin) {
    x = !centres_a_mesh && std::abs(x) <= radius ? 0 : x - std::remainder(x, grid);
  }
  return origin;
}

double find_radius(const Points& points, const Setup& setup) {
  const Point& origin = setup.universe.origin;
  const double softening = largest_softening(setup);
  const double coincident = 1e-6 * softening;
  double radius = distance_holding(points, 0.5, origin);
  if (radius <= coincident) radius = distance_holding(points, 1, origin);
  if (radius <= coincident) radius = softening;
  if (radius == 0) radius = host_length(setup);
  if (radius == 0) radius = 1;
  if (!(radius > 1e-100 && radius < 1e100)) {
    refuse("{}: the particles span {:.3g}; choose a unit of length nearer to that",
           setup.config.input ? setup.config.input->file.string() : "generate", radius);
  }
  return radius;
}

double find_cube(const Points& points, const Universe& universe) {
  constexpr double margin = 4.0 / 3;  // Two cells on each side of the coarsest mesh.
  const Point& centre = universe.origin;
  const double half = quantile(points, 0.995, [&](const Point& x) {
    return std::max(
        {std::abs(x[0] - centre[0]), std::abs(x[1] - centre[1]), std::abs(x[2] - centre[2])});
  });
  return 2 * margin * std::max(half, universe.radius);
}

}  // namespace

void settle_frame(Setup& setup, Remarks& remarks) {
  Config& config = setup.config;
  Universe& universe = setup.universe;
  const Points points = setup.file ? sample_positions(*setup.file) : sample_generated(setup);
  if (setup.file) {
    universe.origin = find_origin(points, config.gravity.has_mesh());
  } else if (!config.generate->makes_spheres()) {
    universe.origin.fill(universe.box_size / 2);
  } else {
    std::ranges::copy(config.generate->position, universe.origin.begin());
  }
  universe.radius = find_radius(points, setup);
  setup.orbit.start = median_of(points);
  setup.orbit.size = distance_holding(points, 0.5, setup.orbit.start);
  place_in_host(points, setup);
  if (config.gravity.method == GravityMethod::none) {
    // Tracers keep their distance from the host, and not from each other.
    universe.origin = setup.orbit.centre;
    universe.radius = find_radius(points, setup);
  }
  if (config.gravity.has_mesh() && !config.box.size) {
    config.box.size = universe.box_size = find_cube(points, universe);
    remarks.note("assumed: box.size = {:.6g}, a mesh about 99.5 % of the particles, with a margin",
                 universe.box_size);
  }
}

}  // namespace gpusim
