#include "sim/setup/position_precision.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "sim/cosmology/background.hpp"
#include "sim/setup/expansion_steps.hpp"
#include "sim/setup/lattice_correction.hpp"
#include "sim/setup/lpt_spec.hpp"
#include "sim/setup/particle_sample.hpp"
#include "sim/setup/scales.hpp"

namespace gpusim {

namespace {

// In last bits of a single-precision position. Rounding then costs a drift about 0.2 %, and a pair
// at the softening about 0.3 % of its force.
constexpr double kLeastDrift = 128;
constexpr double kLeastSoftening = 256;

double quantile(std::vector<double> values, double fraction) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

double largest_coordinate(const std::array<double, 3>& x) {
  return std::max({std::abs(x[0]), std::abs(x[1]), std::abs(x[2])});
}

/// How far out an isolated system has particles whose last bit matters: those of its body, and any
/// three so close together that they are a clump of their own.
double extent_of(const Vectors& positions) {
  std::vector<double> distances;
  std::vector<std::array<double, 4>> cells;
  for (const auto& x : positions) {
    distances.push_back(largest_coordinate(x));
    if (distances.back() == 0) continue;
    const double shell = std::exp2(std::ceil(std::log2(distances.back())));
    const auto cell = [&](int axis) { return std::round(256 * x[axis] / shell); };
    cells.push_back({shell, cell(0), cell(1), cell(2)});
  }
  double extent = quantile(distances, 0.75);
  std::ranges::sort(cells);
  for (std::size_t i = 2; i < cells.size(); ++i) {
    if (cells[i] == cells[i - 2]) extent = std::max(extent, cells[i][0]);
  }
  return extent;
}

/// The median, relative to the median velocity.
double relative_speed(const Vectors& velocities) {
  std::array<double, 3> centre{};
  std::vector<double> values(velocities.size());
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(velocities, values.begin(), [&](const auto& v) { return v[axis]; });
    centre[axis] = quantile(values, 0.5);
  }
  std::ranges::transform(velocities, values.begin(), [&](const auto& v) {
    return std::hypot(v[0] - centre[0], v[1] - centre[1], v[2] - centre[2]);
  });
  return quantile(values, 0.5);
}

/// The rms displacement of generated particles at the start, in linear theory.
double lpt_displacement(const Setup& setup) {
  constexpr int kSamples = 32;
  const auto power = linear_spectrum_today(setup);
  const double width = std::log(static_cast<double>(setup.config.generate->per_side)) / kSamples;
  double variance = 0;
  for (int i = 0; i < kSamples; ++i) {
    const double k = M_PI / setup.universe.box_size * std::exp((i + 0.5) * width);
    variance += power(k) * k * width / (2 * M_PI * M_PI);
  }
  const Background background(*setup.universe.cosmology);
  return std::sqrt(variance) * background.growth(*setup.config.time.start).first /
         background.growth(1).first;
}

double least_softening(const Setup& setup) {
  const GravityConfig& gravity = setup.config.gravity;
  if (gravity.method == GravityMethod::pm) return setup.universe.box_size / *gravity.mesh;
  double least = INFINITY;
  for (const TypeRange& range : setup.labels.types)
    least = std::min(least, gravity.softening_of(range.type));
  return least;
}

double time_span(const TimeConfig& time) { return std::abs(*time.end - *time.start); }

/// In the run's time. For adaptive steps it is an estimate, from a typical acceleration.
double first_step(const Setup& setup, double acceleration) {
  const TimeConfig& time = setup.config.time;
  const double span = time_span(time);
  if (!time.steps && !setup.universe.cosmology)
    return std::min(span, std::sqrt(2 * *time.accuracy * least_softening(setup) / acceleration));
  if (!time.steps) {
    const bool is_early = setup.config.has_individual_steps() && LatticeCorrection(setup).end() > 0;
    const double log_step = is_early ? kLongestEarlyStep : kExpansionStep;
    return std::min(span, log_step * std::sqrt(*time.accuracy) * *time.start);
  }
  const auto steps = static_cast<double>(*time.steps);
  return time.spacing == StepSpacing::log
             ? std::min(*time.start, *time.end) *
                   std::expm1(std::abs(std::log(*time.end / *time.start)) / steps)
             : span / steps;
}

/// How far a typical particle moves against the others in an early step.
double typical_drift(const Setup& setup) {
  const Universe& universe = setup.universe;
  const TimeConfig& time = setup.config.time;
  const double a = scale_factor(universe, *time.start);
  // In a box, the acceleration is a neighbour's.
  const auto count = static_cast<double>(setup.labels.count);
  const double distance =
      a * (universe.isolated ? universe.radius : universe.box_size / std::cbrt(count));
  const double acceleration = universe.gravitational_constant * setup.labels.total_mass /
                              (universe.isolated ? 1 : count) / (distance * distance);
  const double step = first_step(setup, acceleration);
  if (setup.config.generates_lpt()) return lpt_displacement(setup) * step / a;

  const double hubble = universe.cosmology ? universe.hubble_constant *
                                                 Background(*universe.cosmology).expansion_rate(a)
                                           : 0;
  double speed = setup.source
                     ? relative_speed(sample_velocities(*setup.source, setup, typical_speed(setup)))
                     : 0;
  // The neighbours of a lattice or a glass cancel, so there the velocities are the better guide.
  if (speed == 0 || !(universe.cosmology || setup.lattice_side > 0)) {
    const double duration = universe.cosmology ? 1 / hubble : time_span(time);
    speed = std::max(speed, std::min(std::sqrt(acceleration * distance), acceleration * duration));
  }
  return speed * step / (universe.cosmology ? a * a * hubble : 1);
}

/// Where single precision would do, but extended does better at little cost: the rounding of each
/// drift adds up over the many steps of an orbit.
std::optional<std::string> why_host_wants_extended(const Setup& setup, double bulk_speed) {
  const Config& config = setup.config;
  const double radius = setup.universe.radius;
  if (config.gravity.method != GravityMethod::none) {
    const double radii = bulk_speed * time_span(config.time) / radius;
    if (config.external.empty() || radii < 16) return std::nullopt;
    return fmt::format("the system travels {:.3g} times its radius", radii);
  }
  if (setup.orbit.size < radius / 16) return "the tracers lie close together, far from the centre";
  if (config.time.steps > 0 && typical_speed(setup) * first_step(setup, 0) < radius / 2048)
    return "an orbit takes over ten thousand steps";
  return std::nullopt;
}

std::optional<std::string> why_single_fails(const Setup& setup, double bulk_speed) {
  if (setup.config.gravity.method == GravityMethod::none) return std::nullopt;
  const Universe& universe = setup.universe;
  const TimeConfig& time = setup.config.time;
  const double extent = universe.isolated
                            ? extent_of(sample_positions(*setup.source, setup, universe.radius)) +
                                  bulk_speed * time_span(time)
                            : universe.box_size;
  const double ulp = 0x1p-24 * extent;
  const auto in_bits = [&](const char* what, double length) {
    return fmt::format(
        "{}, {:.2g}, is only {:.3g} times the last bit of a single-precision position", what,
        length, length / ulp);
  };
  if (least_softening(setup) < kLeastSoftening * ulp)
    return in_bits("the softening", least_softening(setup));
  if (time.steps == 0) return std::nullopt;
  const double drift = typical_drift(setup);
  return drift < kLeastDrift * ulp ? std::optional(in_bits("a step's typical drift", drift))
                                   : std::nullopt;
}

}  // namespace

void resolve_precision(Setup& setup, double bulk_speed, const Log& log) {
  PositionPrecision& precision = setup.config.particles.precision;
  if (is_extended(setup.config))
    return log.note("  positions: extended, as particles.precision says");
  std::optional<std::string> why = why_single_fails(setup, bulk_speed);
  if (precision == PositionPrecision::automatic) {
    if (!why) why = why_host_wants_extended(setup, bulk_speed);
    precision = why ? PositionPrecision::extended : PositionPrecision::single;
    if (why) log.note("  positions: extended, since " + *why);
  } else if (why) {
    log.warn(*why + ", so rounding will spoil the run: set particles.precision = \"extended\"");
  }
}

}  // namespace gpusim
