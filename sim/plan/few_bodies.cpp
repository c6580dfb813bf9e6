#include "sim/plan/few_bodies.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>

#include "io/input/fault.hpp"

// A step is sqrt(2 accuracy softening / acceleration), and the spline is Newtonian beyond 2.8
// softenings. So the product of those two keys sets the steps, and the softening alone what can be
// resolved.

namespace gpusim {
namespace {

/// Of the closest approach that can be foreseen. The margin is for those that cannot.
constexpr double kSofteningOverApproach = 1e-4;

/// The same amid a field of light particles, which should not scatter each other.
constexpr double kSofteningInField = 1e-2;

/// The leapfrog's error in a binary's energy is about accuracy softening a / q^2, for a semi-major
/// axis a and a pericentre q. This much keeps the phase for ten periods.
constexpr double kBinaryError = 2.4e-5;

/// Accuracy times softening, over the distance to its neighbour, for a body that is in no binary.
constexpr double kChaoticError = 1e-7;

/// In a crowd, pairs form and part by chance, and only their energy counts. These two stand for
/// kSofteningOverApproach and for accuracy softening / q.
constexpr double kSofteningInCrowd = 0.05;
constexpr double kErrorInCrowd = 3e-4;
constexpr std::size_t kCrowd = 16;  ///< So many bodies that are in no binary.

constexpr double kMostSteps = 2e8;

using Vector3 = std::array<double, 3>;

double dot_product(const Vector3& a, const Vector3& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// From `a` to `b`, through the faces of a periodic box if that is nearer.
Vector3 offset_between(const PointMass& a, const PointMass& b, const Universe& universe) {
  Vector3 offset{};
  for (int axis = 0; axis < 3; ++axis) {
    offset[axis] = b.position[axis] - a.position[axis];
    if (!universe.isolated) offset[axis] = std::remainder(offset[axis], universe.box_size);
  }
  return offset;
}

double gap_between(const PointMass& a, const PointMass& b, const Universe& universe) {
  const Vector3 offset = offset_between(a, b, universe);
  return std::sqrt(dot_product(offset, offset));
}

/// Whether the tide of the others is weak all along that orbit.
bool is_undisturbed(const PointMass& a, const PointMass& b, const KeplerOrbit& orbit,
                    const InputFacts& facts) {
  constexpr double kWeakTide = 0.1;
  double tide = 0;
  for (const PointMass& other : facts.few_bodies) {
    if (&other == &a || &other == &b) continue;
    const double gap = gap_between(a.mass > b.mass ? a : b, other, facts.universe);
    tide += 2 * other.mass / (a.mass + b.mass) * std::pow(std::min(orbit.farthest / gap, 1.0), 3);
    if (tide > kWeakTide) return false;
  }
  return true;
}

/// Infinite for a body that is alone.
double neighbour_distance(const PointMass& body, const InputFacts& facts) {
  double nearest = INFINITY;
  for (const PointMass& other : facts.few_bodies) {
    const double gap = gap_between(body, other, facts.universe);
    if (gap > 0) nearest = std::min(nearest, gap);
  }
  return nearest;
}

/// When two bodies on a line would meet. `mu` is G times their mass.
double radial_meeting(double r, double recession, double mu) {
  const double binding = 2 / r - recession * recession / mu;
  if (recession > 0 && binding <= 0) return INFINITY;
  if (std::abs(r * binding) < 1e-6 && recession < 0) return std::sqrt(2 * r * r * r / mu) / 3;
  const double per_radian = 1 / std::sqrt(mu * std::pow(std::abs(binding), 3));
  if (binding < 0) {
    const double anomaly = std::acosh(1 - r * binding);
    return per_radian * (std::sinh(anomaly) - anomaly);
  }
  const double anomaly = std::acos(std::max(1 - r * binding, -1.0));
  const double mean_anomaly = anomaly - std::sin(anomaly);
  return per_radian * (recession > 0 ? 2 * std::numbers::pi - mean_anomaly : mean_anomaly);
}

[[noreturn]] void refuse_collision(const KeplerOrbit& orbit) {
  if (orbit.distance == 0) {
    refuse(
        "gravity.softening: missing; two of the bodies are in one place, which point masses cannot "
        "be: merge them, or give a softening above 0");
  }
  refuse(
      "gravity.softening: missing; two of the bodies, {:.3g} apart, fall straight at each other, "
      "which point masses cannot do: give their size, such as {:.1g}",
      orbit.distance, orbit.distance / 100);
}

}  // namespace

KeplerOrbit kepler_orbit(const PointMass& a, const PointMass& b, const Universe& universe,
                         double span) {
  const Vector3 x = offset_between(a, b, universe);
  Vector3 v{};
  std::ranges::transform(b.velocity, a.velocity, v.begin(), std::minus());
  const Vector3 spin{x[1] * v[2] - x[2] * v[1], x[2] * v[0] - x[0] * v[2],
                     x[0] * v[1] - x[1] * v[0]};
  const double mu = universe.gravitational_constant * (a.mass + b.mass);
  const double r = std::sqrt(dot_product(x, x));
  if (r == 0) return {.do_collide = span != 0};
  const double binding = 2 / r - dot_product(v, v) / mu;  // 1 / a
  const double semi_latus = dot_product(spin, spin) / mu;
  const double eccentricity = std::sqrt(std::max(1 - semi_latus * binding, 0.0));
  const double pericentre = semi_latus / (1 + eccentricity);
  const bool is_bound = binding > 0;
  const double recession = std::copysign(1.0, span) * dot_product(x, v) / r;
  const double meeting = radial_meeting(r, recession, mu);
  // With a margin for the pull of others.
  const double share_left = !is_bound && recession > 0 ? 1 : 1 - std::abs(span) / (0.9 * meeting);
  return {.distance = r,
          .closest = std::max(pericentre, r * std::min(share_left, 0.5)),
          .mean_size = is_bound ? 1 / binding : pericentre,
          .farthest = is_bound ? (1 + eccentricity) / binding : r,
          .is_bound = is_bound,
          .do_collide = pericentre <= 1e-12 * r && meeting <= std::abs(span)};
}

std::size_t count_heavy(const std::vector<PointMass>& bodies) {
  constexpr std::size_t kSwarm = 24;
  if (bodies.size() < kSwarm) return bodies.size();
  return std::ranges::count_if(
      bodies, [&](const PointMass& body) { return body.mass > 10 * bodies[kSwarm - 1].mass; });
}

double mass_of(const std::vector<PointMass>& bodies, std::size_t count) {
  double mass = 0;
  for (std::size_t i = 0; i < count; ++i) mass += bodies[i].mass;
  return mass;
}

double three_digits(double value) {
  return std::strtod(fmt::format("{:.3g}", value).c_str(), nullptr);
}

void require_no_collision(const InputFacts& facts, double span) {
  const std::vector<PointMass>& bodies = facts.few_bodies;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (std::size_t j = 0; j < i && bodies[j].mass > 0; ++j) {
      const KeplerOrbit orbit = kepler_orbit(bodies[i], bodies[j], facts.universe, span);
      if (orbit.do_collide && is_undisturbed(bodies[i], bodies[j], orbit, facts))
        refuse_collision(orbit);
    }
  }
}

FewBodyScales few_body_scales(const InputFacts& facts, double span, bool has_host) {
  const std::vector<PointMass>& bodies = facts.few_bodies;
  const Universe& universe = facts.universe;
  const bool are_at_rest = std::ranges::all_of(
      bodies, [&](const PointMass& body) { return body.velocity == bodies.front().velocity; });
  const double total = facts.labels->total_mass;
  const bool has_field = mass_of(bodies, bodies.size()) < kNearlyAllMass * total;
  const double margin = has_field ? kSofteningInField : kSofteningOverApproach;
  // Where heavy bodies rule, it does not matter how close the light ones come to each other.
  const std::size_t heavy = count_heavy(bodies);
  const std::size_t ruling = 2 * mass_of(bodies, heavy) > total ? heavy : bodies.size();
  FewBodyScales scales;
  double closest = INFINITY;
  double product = INFINITY;  // Of accuracy and softening.
  std::vector<bool> is_paired(bodies.size());
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    for (std::size_t j = 0; j < std::min(i, ruling); ++j) {
      const double mu = universe.gravitational_constant * (bodies[i].mass + bodies[j].mass);
      if (mu == 0) continue;
      const KeplerOrbit orbit = kepler_orbit(bodies[i], bodies[j], universe, span);
      if (!are_at_rest && !is_undisturbed(bodies[i], bodies[j], orbit, facts)) continue;
      if (orbit.closest <= 1e-6 * orbit.distance) {
        if (has_host || span == 0) continue;  // A host's tide may well turn them aside.
        refuse_collision(orbit);
      }
      closest = std::min(closest, orbit.closest);
      const double size = std::max(orbit.mean_size, orbit.closest);
      product = std::min(product, kBinaryError * orbit.closest * orbit.closest / size);
      if (!orbit.is_bound) continue;
      if (mu / (size * size) > scales.acceleration) {
        scales.acceleration = mu / (size * size);
        scales.tightest = size;
      }
      is_paired[i] = is_paired[j] = true;
    }
  }

  std::vector<double> gaps;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    if (!is_paired[i]) gaps.push_back(neighbour_distance(bodies[i], facts));
  }
  std::ranges::sort(gaps);
  const double gap = gaps.empty() ? INFINITY : gaps[gaps.size() / 2];
  if (!std::isfinite(std::min(closest, gap))) {
    // One body. The survey takes a softening for its radius, and must find the same one again.
    constexpr double kAccuracyOfOne = 1e-6;
    return {universe.isolated ? universe.radius : universe.box_size / 25,
            has_host ? kAccuracyOfOne : 1};
  }
  const bool is_crowd = gaps.size() >= kCrowd && 2 * gaps.size() > bodies.size();
  if (is_crowd) product = kErrorInCrowd * closest;
  scales.softening =
      three_digits(std::min((is_crowd ? kSofteningInCrowd : margin) * closest, margin * gap));
  scales.accuracy = three_digits(std::min(product, kChaoticError * gap) / scales.softening);
  return scales;
}

void FewBodyScales::require_affordable(double chosen_accuracy, double span) const {
  const double steps = span * std::sqrt(acceleration / (2 * chosen_accuracy * softening));
  if (steps <= kMostSteps) return;
  refuse(
      "gravity.softening: missing; as point masses, the tightest two bodies would take {:.1g} "
      "steps: give a softening, such as {:.1g} to blur their orbit, or time.accuracy = {} to take "
      "them all",
      steps, tightest, chosen_accuracy);
}

}  // namespace gpusim
