#include "sim/initial/galaxy/surroundings.hpp"

#include <cmath>

#include <fmt/ranges.h>

namespace gpusim {
namespace {

double distance_between(const Placement::Vector& a, const Placement::Vector& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

/// A force from outside may be up to this share of that which holds a galaxy.
constexpr double kMostDisturbance = 0.2;

}  // namespace

HostAround centred_host(const RunForces& forces, const Placement& place,
                        const Placement::Vector& velocity,
                        const std::vector<SphericalMass>& sources, Remarks& remarks) {
  if (forces.hosts.empty()) return {{}, place};
  const double radius = sources.back().radius;
  std::vector<RunForces::Host> centred;
  std::vector<std::pair<double, std::string>> others;  // How hard each squeezes the sphere.
  for (const RunForces::Host& host : forces.hosts) {
    if (!host.acceleration) {
      if (distance_between(host.centre, place.centre) > radius) continue;
      remarks.doubt("{}.kind: a galaxy can be balanced only against the built-in kinds",
                    host.table);
      continue;
    }
    const HostAround alone({host}, place);
    const double inward = alone.inward_on_sphere(radius);
    if (alone.uniform_part(radius) < 0.1 * inward) {
      centred.push_back(host);
      remarks.note("the galaxy's equilibrium includes {}, which is centred on it", host.table);
    } else {
      others.emplace_back(inward, host.table);
    }
  }
  HostAround around(centred, place);
  const double held =
      FeltMass(sources, {}, 0)(radius) / radius / radius + around.inward_on_sphere(radius);
  for (const RunForces::Host& host : centred) {
    const double speed = distance_between(velocity, host.velocity);
    if (speed < 0.1 * std::sqrt(held * radius)) continue;
    remarks.doubt(
        "generate.velocity: the galaxy is centred on {}, but moves through it at {:.3g}, so it has "
        "no equilibrium; give it the host's velocity, [{:g}]",
        host.table, speed, fmt::join(host.velocity, ", "));
  }
  for (const auto& [inward, table] : others) {
    if (inward < kMostDisturbance * held) continue;
    remarks.doubt(
        "generate.position: {} is not centred on the galaxy, but squeezes it with {:.2g} times the "
        "force that holds it, so it has no equilibrium; centre it or move it away",
        table, inward / held);
  }
  return around;
}

void check_tide(const GenerateConfig& own, const GenerateConfig& other, double distance,
                Remarks& remarks) {
  const std::vector<SphericalMass> sources = sources_of(own, 1);
  const double radius = sources.back().radius;
  const double share = 2 * FeltMass(sources_of(other, 1), {}, 0)(distance) /
                       FeltMass(sources, {}, 0)(radius) * std::pow(radius / distance, 3);
  if (share < kMostDisturbance) return;
  remarks.doubt(
      "generate.separation: at {:g}, one galaxy's tide is {:.2g} times the force that holds the "
      "other, which so has no equilibrium; start them further apart",
      distance, share);
}

}  // namespace gpusim
