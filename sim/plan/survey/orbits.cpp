// Whether the speeds of an isolated system suit its gravity. Only runs that take steps are judged:
// converting a file moves nothing.

#include <algorithm>
#include <cmath>
#include <string_view>

#include "io/input/label_reader.hpp"
#include "sim/external/host_model.hpp"
#include "sim/plan/survey/doubts.hpp"

namespace gpusim {
namespace {

using Body = ParticleScan::Body;

struct UsualUnits {
  double constant;  ///< G.
  const char* names;
};
constexpr std::array<UsualUnits, 7> kUsualUnits{{{6.6743e-11, "m, kg and s"},
                                                 {6.6743e-8, "cm, g and s"},
                                                 {4.30092e-6, "kpc, Msun and km/s"},
                                                 {2.959122e-4, "au, Msun and days"},
                                                 {4.30092e-3, "pc, Msun and km/s"},
                                                 {39.47692, "au, Msun and years"},
                                                 {43009.2, "kpc, 1e10 Msun and km/s"}}};

/// A slip of units is a factor of 1,000 or more: in a speed, or through a length in a virial ratio.
constexpr double kFarOff = 300;
constexpr double kSpeedOfLight = 2.99792458e10;  // cm/s

bool has_physical_units(const Universe& universe) {
  return universe.units || std::ranges::any_of(kUsualUnits, [&](const UsualUnits& usual) {
           return is_within(1.1, universe.gravitational_constant, usual.constant);
         });
}

/// The motion of a body about the one that pulls it most. Each value is v^2 r / M, which is G on a
/// circular orbit and 2 G on a parabola.
struct PairMotion {
  double whole = 0;
  double tangential = 0;

  /// Under `constant`. A flyby starts out nearly radial and an eccentric binary far from circular,
  /// so neither fits. No N-body units come near SI or cgs, where any ellipse will do.
  [[nodiscard]] bool is_orbit(double constant) const {
    if (whole >= 2 * constant) return false;
    return constant < 1e-6 ? whole > 0.005 * constant
                           : tangential > 0.4 * constant && tangential > 0.6 * whole;
  }
};

std::optional<PairMotion> pair_motion(const Body& body, const std::vector<Body>& others) {
  std::optional<PairMotion> motion;
  double strongest = 0;
  for (const Body& other : others) {
    double r2 = 0, v2 = 0, rv = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double x = body.position[axis] - other.position[axis];
      const double v = body.velocity[axis] - other.velocity[axis];
      r2 += x * x;
      v2 += v * v;
      rv += x * v;
    }
    if (r2 == 0 || other.mass / r2 <= strongest) continue;
    strongest = other.mass / r2;
    const double factor = std::sqrt(r2) / (body.mass + other.mass);
    motion = {v2 * factor, (v2 - rv * rv / r2) * factor};
  }
  return motion;
}

/// A few bodies, or the satellites of one, that orbit under another G than the one assumed.
Doubt doubt_assumed_constant(const Evidence& seen, const VirialRatio& ratio) {
  const std::vector<Body>& bodies = seen.scan.bodies;
  if (bodies.size() >= kFewestOfASystem && seen.scan.sums.heaviest < seen.labels.total_mass / 2)
    return std::nullopt;
  std::vector<PairMotion> motions;
  for (const Body& body : seen.scan.sample) {
    if (const auto motion = pair_motion(body, bodies)) motions.push_back(*motion);
  }
  // Like bodies with a total mass of 1 are in N-body units, however slow they are.
  const double total = seen.labels.total_mass;
  const bool is_normalised = std::abs(total - 1) < 1e-6 && seen.scan.sums.heaviest < 0.9;
  // No single star holds satellites at a parsec, so these are comets at their aphelia.
  const bool is_one_sun = total < 2 && seen.universe.radius > 0.1;
  for (const UsualUnits& usual : kUsualUnits) {
    if (is_normalised && usual.constant < 1) continue;
    if (is_one_sun && std::string_view(usual.names).ends_with("pc, Msun and km/s")) continue;
    const auto orbits = std::ranges::count_if(
        motions, [&](const PairMotion& motion) { return motion.is_orbit(usual.constant); });
    // A small cluster has no pairs. A ratio above 1 may be a flyby's.
    const bool is_cluster = bodies.size() >= 5 && seen.labels.total_mass > 2 &&
                            usual.constant < 1 && is_within(2, ratio.whole, usual.constant);
    if (3 * orbits <= 2 * std::ssize(motions) && !is_cluster) continue;
    return fmt::format(
        "{}: the input states no units, and its bodies are on orbits if it is in {}, but far from "
        "any with G = 1; set units.G = {} for those units, or units.G = 1 if that is meant",
        seen.name(), usual.names, usual.constant);
  }
  return std::nullopt;
}

double median_speed(const std::vector<Body>& bodies) {
  std::vector<double> speeds;
  speeds.reserve(bodies.size());
  for (const auto& [row, x, v, mass] : bodies) speeds.push_back(std::hypot(v[0], v[1], v[2]));
  std::ranges::sort(speeds);
  return speeds.empty() ? 0 : speeds[speeds.size() / 2];
}

/// The circular speed where the particles are, or at the host's own scale if that is more, since it
/// vanishes in a core.
double host_speed(const Evidence& seen) {
  const HostOrbit& orbit = seen.facts.orbit;
  const HostModel& host = *seen.facts.orbit.host;
  const double length = host.length();
  if (length == 0) return orbit.speed;
  const auto [x, y, z] = orbit.centre;
  return std::max(
      orbit.speed,
      placed_in_host(orbit, host, {{x + length, y, z}}, length, seen.facts.keys.start).speed);
}

/// What is implausible, in words.
std::optional<std::string> odd_speeds(const Evidence& seen, const VirialRatio& ratio) {
  const ExternalTables& tables = seen.request.external;
  const bool is_physical = has_physical_units(seen.universe);
  const double speed = median_speed(seen.scan.sample);
  if (is_physical && tables.empty() && std::min(ratio.whole, ratio.local) > kFarOff)
    return fmt::format("the virial ratio 2T/|U| is {:.3g}", ratio.whole);
  if (is_physical && ratio.local > 0 && ratio.whole < kFarTooCold)
    return fmt::format("the virial ratio 2T/|U| is only {:.3g}", ratio.whole);

  if (const double circular = seen.facts.orbit.speed;
      circular > 0 && are_built_in(tables) && !seen.facts.orbit.changes) {
    const bool are_fast =
        is_physical && speed > kFarOff * std::hypot(host_speed(seen), ratio.binding_speed);
    // One orbit may be nearly radial, and a cluster may be dropped from rest.
    const bool are_slow = (is_physical || !seen.states_constant()) && !seen.has_gravity() &&
                          seen.scan.sample.size() >= kFewestOfASystem && speed > 0 &&
                          speed < circular / kFarOff;
    if (are_fast || are_slow) {
      return fmt::format("the median speed is {:.3g}, and circular orbits in the host have {:.3g}",
                         speed, circular);
    }
  }
  if (const auto& units = seen.universe.units;
      units && std::max(speed, ratio.binding_speed) * units->velocity_cm_per_s > kSpeedOfLight)
    return "the particles move, or would fall, faster than light";
  return std::nullopt;
}

}  // namespace

Doubt doubt_orbits(const Evidence& seen, const VirialRatio& ratio) {
  if (!seen.universe.isolated || seen.request.time.steps == 0) return std::nullopt;
  if (const auto odd = odd_speeds(seen, ratio)) {
    return fmt::format(
        "{}: {}; check the units of the positions, velocities and masses against [units], or set "
        "input.check_values = false if that is meant",
        seen.name(), *odd);
  }
  if (seen.states_constant() || seen.universe.units || !seen.has_gravity() ||
      !seen.request.external.empty())
    return std::nullopt;
  return doubt_assumed_constant(seen, ratio);
}

}  // namespace gpusim
