#include <algorithm>
#include <cmath>

#include "io/input/label_reader.hpp"
#include "sim/plan/survey/doubts.hpp"

namespace gpusim {
namespace {

constexpr double kFarTooHot = 20;  ///< No merger or unfinished cut-out comes near this ratio.

// G for velocities in km/s.
constexpr double kInGadgetUnits = 43007;  ///< kpc and 1e10 Msun.
constexpr double kInParsecs = 4.3e-3;     ///< pc and Msun.

/// To the nearest image, if there is a period.
double squared_distance(const std::array<double, 3>& a, const std::array<double, 3>& b,
                        double period = 0) {
  double sum = 0;
  for (int axis = 0; axis < 3; ++axis) {
    double difference = std::abs(a[axis] - b[axis]);
    if (period > 0) difference = std::min(difference, std::abs(period - difference));
    sum += difference * difference;
  }
  return sum;
}

Doubt doubt_assumed_units(const Evidence& seen, const VirialRatio& ratio) {
  const UnitsConfig& given = seen.request.units;
  if (seen.states_constant() || (given.length_cm && given.mass_g && given.velocity_cm_per_s))
    return std::nullopt;
  const bool is_gadget = seen.file.facts.may_be_in_kpc && !seen.universe.units;
  const bool is_many = seen.scan.bodies.size() >= kFewestOfASystem;
  const bool is_alone = seen.universe.isolated && seen.request.external.empty();
  const bool is_hot = is_alone && ratio.local > kFarTooHot;
  // N-body units have a total mass near 1.
  const bool is_cold = is_alone && is_many && seen.labels.total_mass > 10 && ratio.whole > 0 &&
                       (ratio.whole < kFarTooCold || is_within(2, ratio.whole, kInParsecs));
  const bool may_be_in_kpc =
      is_gadget && (is_many ? ratio.local : ratio.whole) > kInGadgetUnits / 30;
  if (!is_hot && !is_cold && !may_be_in_kpc) return std::nullopt;
  const double constant = seen.universe.gravitational_constant;
  return fmt::format(
      "{}: the input states no units, and with G = {:.6g} its virial ratio 2T/|U| would be {:.3g}; "
      "give units.length, units.mass and units.velocity, or units.G (equilibrium needs about "
      "{:.3g})",
      seen.name(), constant, ratio.whole, constant * ratio.whole);
}

}  // namespace

VirialRatio measure_virial_ratio(const Evidence& seen) {
  const std::vector<ParticleScan::Body>& bodies = seen.scan.bodies;
  const double period = seen.universe.isolated ? 0 : seen.universe.box_size;
  double mass = 0;
  double kinetic = 0;  // 2 T, times twice the mass.
  double binding = 0;
  std::vector<double> ratios;
  for (const ParticleScan::Body& body : bodies) {
    double depth = 0;
    double nearest = INFINITY;
    double relative = 0;  // The squared velocity of the nearest neighbour, from this one's.
    for (const ParticleScan::Body& other : bodies) {
      const double speed = squared_distance(body.velocity, other.velocity);
      const double distance = std::sqrt(squared_distance(body.position, other.position, period));
      kinetic += body.mass * other.mass * speed;
      if (distance == 0) continue;
      depth += seen.universe.gravitational_constant * other.mass / distance;
      if (distance < nearest) std::tie(nearest, relative) = std::pair(distance, speed);
    }
    mass += body.mass;
    binding += body.mass * depth / 2;
    // In equilibrium the mean of `relative` is the depth, and its median 0.79 of that.
    if (depth > 0) ratios.push_back(relative / depth / 0.79);
  }
  if (!(binding > 0)) return {};
  std::ranges::sort(ratios);
  return {kinetic / (2 * mass * binding),
          ratios.size() < kFewestOfASystem ? 0 : ratios[ratios.size() / 2],
          std::sqrt(binding / mass)};
}

bool is_in_gadget_units(const Evidence& seen, const VirialRatio& ratio) {
  return seen.file.facts.may_be_in_kpc && !seen.states_constant() && !seen.universe.units &&
         seen.request.external.empty() && ratio.local > kFarTooHot &&
         (is_within(3, ratio.local, kInGadgetUnits) || is_within(3, ratio.whole, kInGadgetUnits));
}

Doubt doubt_virial_ratio(const Evidence& seen, const VirialRatio& ratio) {
  const bool is_system = seen.universe.isolated && seen.request.external.empty() && ratio.local > 0;
  if (is_system && !has_masses(seen.file) && !seen.request.input->mass &&
      !is_within(4, ratio.whole, 1) && !is_within(4, ratio.local, 1)) {
    return fmt::format(
        "{}: there are no masses, and with a mass of 1 each the virial ratio 2T/|U| would be "
        "{:.3g}; add them, or set input.mass = \"none\" for unit masses",
        seen.name(), ratio.whole);
  }
  if (Doubt doubt = doubt_assumed_units(seen, ratio)) return doubt;
  // Tracers take nothing from an equilibrium, but masses that were lost do.
  const double excess = std::min(ratio.whole, ratio.local);
  const auto massless = static_cast<double>(seen.scan.sums.massless);
  const auto count = static_cast<double>(seen.labels.count);
  if (is_system && massless > 0 && seen.labels.types.size() == 1 &&
      excess > 1.1 + 2 / std::sqrt(seen.scan.bodies.size()) &&
      is_within(1.5, excess, count / (count - massless))) {
    return fmt::format(
        "{}: {} masses are zero, as if they were never written, and without them the virial ratio "
        "2T/|U| is {:.3g}; input.check_values = false takes those particles as tracers",
        seen.name(), massless, ratio.whole);
  }
  return std::nullopt;
}

}  // namespace gpusim
