#include "io/input/fault.hpp"
#include "io/input/position_sample.hpp"
#include "sim/external/host_model.hpp"
#include "sim/initial/generator.hpp"
#include "sim/plan/survey/stages.hpp"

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

double find_radius(const Points& points, const Point& origin, double softening,
                   const HostModel& host, const Config& request) {
  const double coincident = 1e-6 * softening;
  double radius = distance_holding(points, 0.5, origin);
  if (radius <= coincident) radius = distance_holding(points, 1, origin);
  if (radius <= coincident) radius = softening;
  if (radius == 0) radius = host.length();
  if (radius == 0) radius = 1;
  if (!(radius > 1e-100 && radius < 1e100)) {
    refuse("{}: the particles span {:.3g}; choose a unit of length nearer to that",
           request.input ? request.input->file.string() : "generate", radius);
  }
  return radius;
}

double find_cube(const Points& points, const Point& centre, double radius) {
  constexpr double margin = 4.0 / 3;  // Two cells on each side of the coarsest mesh.
  const double half = quantile(points, 0.995, [&](const Point& x) {
    return std::max(
        {std::abs(x[0] - centre[0]), std::abs(x[1] - centre[1]), std::abs(x[2] - centre[2])});
  });
  return 2 * margin * std::max(half, radius);
}

/// Up to 2^16 positions, spread over the rows. The model need not be centred for that.
Points sample_model(const ParticleModel& model, std::int64_t count) {
  const std::int64_t size = std::min<std::int64_t>(count, 1 << 16);
  Points sample(size);
  for (std::int64_t i = 0; i < size; ++i) sample[i] = model.position(i * count / size);
  return sample;
}

}  // namespace

Frame find_frame(const Config& request, const ParticleSource& particles, std::int64_t count,
                 const Universe& universe, double softening, double time) {
  const auto model = std::make_shared<const HostModel>(request.external, universe);
  const HostModel& host = *model;
  const Points points =
      particles.file ? sample_positions(*particles.file) : sample_model(*particles.model, count);
  Point origin =
      particles.file ? find_origin(points, request.gravity.has_mesh()) : particles.model->middle();
  double radius = find_radius(points, origin, softening, host, request);
  const Point median = median_of(points);
  const HostOrbit orbit = placed_in_host(
      {.host = model,
       .start = median,
       .size = distance_holding(points, 0.5, median),
       .centre = request.external.empty() ? median : request.external.begin()->second.centre},
      host, points, radius, time);
  if (request.gravity.method == GravityMethod::none) {
    // Tracers keep their distance from the host, and not from each other.
    origin = orbit.centre;
    radius = find_radius(points, origin, softening, host, request);
  }
  return {origin, radius, find_cube(points, origin, radius), orbit};
}

}  // namespace gpusim
