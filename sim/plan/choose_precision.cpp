#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/external/host_model.hpp"
#include "sim/plan/accuracy/linear_field.hpp"
#include "sim/plan/choices.hpp"
#include "sim/plan/expansion_steps.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {

namespace {

// In ulps of a single-precision position. Rounding then costs a drift about 0.2 %, and a pair
// at the softening about 0.3 % of its force.
constexpr double kLeastDrift = 128;
constexpr double kLeastSoftening = 256;
constexpr double kLeastKick = 128;  ///< Of a velocity.

/// The rms displacement from a lattice at the start, in linear theory.
double lpt_displacement(const Config& config, const InputFacts& facts) {
  const double start = *config.time.start;
  const LinearField field(facts.linear, facts.universe.box_size, start, start);
  const double spacing = field.box() / facts.lattice_side;
  return std::sqrt(3 * field.displacements(field.growth(start), spacing).held);
}

void check_early_start(const Config& config, const InputFacts& facts, Remarks& remarks) {
  constexpr double kEarly = 0.005;
  const double start = *config.time.start;
  // A file's spectrum is only assumed.
  if (!facts.universe.cosmology || facts.lattice_side < 4 || config.time.steps == 0 ||
      (config.input && start >= kEarly))
    return;
  const double box = facts.universe.box_size;
  const LinearField field(facts.linear, box, start, start);
  const double error = field.rounding_error(field.growth(start), box / facts.lattice_side);
  if (error <= 0.004) return;
  const std::string fault = fmt::format(
      "time.start: at a = {:g} the particles have hardly moved, and the mesh's rounding would put "
      "P(k) about {:.2g}% off; start later, or raise cosmology.sigma8",
      start, 100 * std::min(error, 0.99));
  const bool is_meant = config.is_users_choice("particles.precision") ||
                        (config.is_users_choice("time.start") && start >= kEarly);
  if (!config.is_resumed && !is_meant)
    refuse("{}, or state particles.precision to run it anyway", fault);
  remarks.warn("{}", fault);
}

double least_softening(const Config& config, const InputFacts& facts) {
  const GravityConfig& gravity = config.gravity;
  if (gravity.method == GravityMethod::pm) return facts.universe.box_size / *gravity.mesh;
  double least = INFINITY;
  for (const TypeRange& range : facts.labels->types)
    least = std::min(least, gravity.softening_of(range.type));
  return least;
}

double time_span(const TimeConfig& time) { return std::abs(*time.end - *time.start); }

/// In the run's time. For adaptive steps it is an estimate, from a typical acceleration.
double first_step(const Config& config, const InputFacts& facts,
                  const LatticeCorrection& correction, double acceleration) {
  const TimeConfig& time = config.time;
  const double span = time_span(time);
  if (time.accuracy && !facts.universe.cosmology) {
    // A box keeps its bulk velocity, which then counts in the bound by close approach.
    const auto [x, y, z] = facts.motion.mean;
    const double bulk_speed = facts.universe.isolated ? 0 : std::hypot(x, y, z);
    const double softening = least_softening(config, facts);
    return std::min({span, std::sqrt(2 * *time.accuracy * softening / acceleration),
                     std::sqrt(*time.accuracy) * softening / bulk_speed});
  }
  if (time.accuracy) {
    const bool is_early = config.has_individual_steps() && correction.end() > 0;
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
double typical_drift(const Config& config, const InputFacts& facts,
                     const LatticeCorrection& correction) {
  const Universe& universe = facts.universe;
  const TimeConfig& time = config.time;
  const double a = scale_factor(universe, *time.start);
  // In a box, the acceleration is a neighbour's.
  const auto count = static_cast<double>(facts.labels->count);
  const double distance =
      a * (universe.isolated ? universe.radius : universe.box_size / std::cbrt(count));
  const double acceleration = universe.gravitational_constant * facts.labels->total_mass /
                              (universe.isolated ? 1 : count) / (distance * distance);
  const double step = first_step(config, facts, correction, acceleration);
  if (config.generates_lpt()) return lpt_displacement(config, facts) * step / a;

  const double hubble = universe.cosmology ? universe.hubble_constant *
                                                 Background(*universe.cosmology).expansion_rate(a)
                                           : 0;
  double speed = facts.motion.relative_speed;
  // The neighbours of a lattice or a glass cancel, so there the velocities are the better guide.
  if (speed == 0 || !(universe.cosmology || facts.lattice_side > 0)) {
    const double duration = universe.cosmology ? 1 / hubble : time_span(time);
    speed = std::max(speed, std::min(std::sqrt(acceleration * distance), acceleration * duration));
  }
  return speed * step / (universe.cosmology ? a * a * hubble : 1);
}

/// Whether an orbit near the centre of some external potential would lose 1e-5 of the typical
/// energy to one rounding of its position, as it does near a point mass.
bool has_deep_well(const Config& config, const InputFacts& facts) {
  const Universe& universe = facts.universe;
  for (const HostModel::Source& source : facts.orbit.host->sources(*config.time.start)) {
    const auto [x, y, z] = source.centre;
    const double offset = source.travel + std::hypot(x - universe.origin[0], y - universe.origin[1],
                                                     z - universe.origin[2]);
    for (int halvings = 0; halvings < 30; ++halvings) {
      const double distance = std::ldexp(universe.radius, -halvings);
      const auto [ax, ay, az] = source.acceleration({x + distance, y, z + distance}, 0);
      const double energy = 0x1p-24 * (offset + distance) * std::hypot(ax, ay, az);
      if (energy > 1e-5 * std::pow(std::max(facts.typical_speed, facts.orbit.speed), 2))
        return true;
    }
  }
  return false;
}

/// Where single precision would do, but extended does better at little cost: the rounding of each
/// drift adds up over the many steps of an orbit.
std::optional<std::string> why_host_wants_extended(const Config& config, const InputFacts& facts,
                                                   double bulk_speed) {
  const double radius = facts.universe.radius;
  if (config.gravity.method != GravityMethod::none) {
    const double radii = bulk_speed * time_span(config.time) / radius;
    if (config.external.empty() || radii < 16) return std::nullopt;
    return fmt::format("the system travels {:.3g} times its radius", radii);
  }
  if (facts.orbit.travel > 16 * radius) return "the host travels far";
  if (facts.orbit.size < radius / 16) return "the tracers lie close together, far from the centre";
  if (config.time.has_fixed_steps() && config.time.steps > 0 &&
      facts.typical_speed * first_step(config, facts, {}, 0) < radius / 2048)
    return "an orbit takes over ten thousand steps";
  if (config.time.has_fixed_steps()) return std::nullopt;
  if (config.time.accuracy < 0.01) return "such short steps err less than single precision does";
  if (facts.typical_speed * time_span(config.time) > 2000 * radius)
    return "the tracers make hundreds of orbits";
  if (has_deep_well(config, facts)) return "an external potential is nearly a point mass";
  return std::nullopt;
}

/// The kick of the farthest particle of an isolated system, as a share of its speed. It is infinite
/// in a run of so few steps that losing all such kicks would not matter.
double least_kick(const Config& config, const InputFacts& facts) {
  const TimeConfig& time = config.time;
  const double gravity = facts.universe.gravitational_constant;
  const double softening = least_softening(config, facts);
  double step =
      first_step(config, facts, {}, gravity * facts.heaviest_mass / (softening * softening));
  if (config.has_individual_steps())
    step *= std::max(1.0, static_cast<double>(facts.labels->count) / 16);
  if (time_span(time) < 1e4 * step) return INFINITY;
  return step * std::sqrt(gravity * facts.labels->total_mass / std::pow(facts.extent, 3));
}

std::optional<std::string> why_single_fails(const Config& config, const InputFacts& facts,
                                            const LatticeCorrection& correction,
                                            double bulk_speed) {
  if (config.gravity.method == GravityMethod::none) return std::nullopt;
  const TimeConfig& time = config.time;
  if (time.integrator == Integrator::hermite) return "Hermite's steps work in double precision";
  const double ulp = 0x1p-24 * (facts.extent + bulk_speed * time_span(time));
  const auto in_bits = [&](const char* what, double length) {
    return fmt::format("{}, {:.2g}, is only {:.3g} ulps of a single-precision position", what,
                       length, length / ulp);
  };
  if (least_softening(config, facts) < kLeastSoftening * ulp)
    return in_bits("the softening", least_softening(config, facts));
  if (time.steps == 0) return std::nullopt;
  const double drift = typical_drift(config, facts, correction);
  if (drift < kLeastDrift * ulp) return in_bits("a step's typical drift", drift);
  if (!facts.universe.isolated) return std::nullopt;
  const double kick = least_kick(config, facts) / 0x1p-24;
  if (kick >= kLeastKick) return std::nullopt;
  return fmt::format("a far particle's kick may be only {:.3g} ulps of a single-precision velocity",
                     kick);
}

/// Each orbit of a few bodies is a result, however weakly the others bend it, and they cost little.
bool are_few_bodies(const Config& config, const InputFacts& facts) {
  const GravityMethod method = config.gravity.method;
  return (method == GravityMethod::direct || method == GravityMethod::tree) &&
         config.time.steps != 0 && facts.labels->count < 32;
}

/// Whether one rounding of a position could cost an orbit 1e-4 of the typical energy, at the
/// softening of the heaviest body, or much in an external potential.
bool has_deep_orbits(const Config& config, const InputFacts& facts) {
  const Universe& universe = facts.universe;
  const GravityMethod method = config.gravity.method;
  if (!config.time.accuracy || (method != GravityMethod::direct && method != GravityMethod::tree))
    return false;
  const double pull = universe.gravitational_constant * facts.heaviest_mass /
                      std::pow(least_softening(config, facts), 2);
  const double speed = std::max(facts.typical_speed, facts.orbit.speed);
  return 0x1p-24 * universe.radius * pull > 1e-4 * speed * speed || has_deep_well(config, facts);
}

}  // namespace

PositionPrecision choose_precision(const Config& config, const InputFacts& facts,
                                   const LatticeCorrection& correction, double bulk_speed,
                                   Remarks& remarks) {
  check_early_start(config, facts, remarks);
  const PositionPrecision asked = config.particles.precision;
  if (asked == PositionPrecision::compact) return asked;
  if (asked == PositionPrecision::extended) {
    remarks.note("positions: extended, as particles.precision says");
    return asked;
  }
  std::optional<std::string> why = why_single_fails(config, facts, correction, bulk_speed);
  if (asked == PositionPrecision::single) {
    if (why)
      remarks.warn(R"({}, so rounding will spoil the run: set particles.precision = "extended")",
                   *why);
    return asked;
  }
  if (!why && are_few_bodies(config, facts)) why = "the bodies are few";
  if (!why && has_deep_orbits(config, facts)) why = "orbits may pass very near a heavy body";
  if (!why) why = why_host_wants_extended(config, facts, bulk_speed);
  note_choice(remarks, "particles.precision", why ? R"("extended")" : R"("single")",
              why.value_or("it resolves this run's forces and drifts"));
  return why ? PositionPrecision::extended : PositionPrecision::single;
}

}  // namespace gpusim
