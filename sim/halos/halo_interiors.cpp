#include "sim/halos/halo_interiors.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/halos/halo_structure.hpp"
#include "kernels/halos/sphere_masses.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/spherical_collapse.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

StructureSpec structure_spec(const ParticleSystem& system, const HaloSpec& spec, double time) {
  const Universe& universe = system.universe;
  const Scales& scales = system.scales;
  const double a = scale_factor(universe, time), speed = scales.peculiar_velocity(a);
  const double hubble = universe.cosmology ? universe.hubble_constant *
                                                 Background(*universe.cosmology).expansion_rate(a)
                                           : 0;
  return {.box = system.problem.mesh,
          .masses = system.problem.masses,
          .softening_radius =
              static_cast<float>(Softening::kSplineRadius * spec.softening / scales.length),
          .with_subhalos = spec.with_subhalos,
          .min_members = static_cast<std::uint32_t>(spec.min_members),
          .gravity = universe.gravitational_constant * scales.mass_unit /
                     (a * scales.length * speed * speed),
          .hubble = static_cast<float>(a * hubble * scales.length / speed),
          .members = {!spec.is_brief, spec.with_members, spec.tracers}};
}

std::array<double, 3> position_in_box(const ParticleSystem& system, const Vec3& internal) {
  const auto along = [&](float x) {
    return system.problem.mesh.wrap_coordinate(x) * system.scales.length;
  };
  return {along(internal.x), along(internal.y), along(internal.z)};
}

/// Comoving, in the order of kSphereNames.
SphereMasses::ForEach threshold_densities(const Universe& universe, double a) {
  const Cosmology& cosmology = universe.cosmology.value();
  const double mean = 3 * cosmology.omega_m * std::pow(universe.hubble_constant, 2) /
                      (8 * M_PI * universe.gravitational_constant);
  const double omega =
      cosmology.omega_m / (a * a * a * std::pow(Background(cosmology).expansion_rate(a), 2));
  return {200 * mean / omega, 500 * mean / omega, 200 * mean,
          virial_density(cosmology, a) * mean / omega};
}

}  // namespace

std::uint64_t halo_interior_bytes(const HaloSpec& spec, std::int64_t capacity) {
  if (!spec.looks_inside()) return 0;
  return std::max<std::uint64_t>(
      capacity * sizeof(Row) +
          structure_bytes(std::min(capacity / 2, kMembersAtOnce), spec.with_subhalos),
      spec.with_masses ? SphereMasses::kBytes * capacity : 0);
}

void add_centres_and_subhalos(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                              const ReadoutSource& source, const FoundHalos& found,
                              HaloCatalogue& halos) {
  const Scales& scales = system.scales;
  const Universe& universe = system.universe;
  const HaloStructure structure =
      find_structure(device, source, found, structure_spec(system, spec, halos.time));
  if (spec.with_masses) {
    halos.spheres.emplace().reserve(structure.centres.size());
    for (const Vec3& centre : structure.centres)
      halos.spheres->push_back({position_in_box(system, centre)});
  }
  if (!spec.with_subhalos) return;

  const BoundMembers& bound = structure.members;
  std::vector<std::uint64_t> ids, listed;
  ids.reserve(structure.subhalos.size());
  listed.reserve(bound.lists.size());
  for (const SubhaloMoments& each : structure.subhalos) {
    const MemberMoments& members = bound.moments[each.number];
    ids.push_back(members.core[0]);
    if (spec.with_members)
      std::copy_n(&bound.lists[members.first_listed], each.length, std::back_inserter(listed));
  }
  if (spec.with_members) {
    halos.next_bound_ids = [all = std::optional(ids_of(system, listed))]() mutable {
      return std::exchange(all, std::nullopt);
    };
  }
  ids = ids_of(system, ids);
  const double a = scale_factor(universe, halos.time), speed = scales.peculiar_velocity(a),
               length = a * scales.length;
  const auto in_units = [](const Vec3& v, double unit) {
    return std::array{v.x * unit, v.y * unit, v.z * unit};
  };
  halos.subhalos.emplace().reserve(ids.size());
  for (const SubhaloMoments& each : structure.subhalos) {
    const MemberMoments& members = bound.moments[each.number];
    const double peak = each.peak_radius > 0
                            ? each.peak_fixed_mass * scales.mass_unit / (each.peak_radius * length)
                            : 0;
    halos.subhalos->push_back(
        {.halo = each.halo,
         .length = each.length,
         .most_bound_id = ids[halos.subhalos->size()],
         .mass = each.fixed_mass * scales.mass_unit,
         .position = position_in_box(system, each.position),
         .velocity = in_units(each.velocity, speed),
         .vmax = std::sqrt(universe.gravitational_constant * peak),
         .vmax_radius = each.peak_radius * length,
         .half_mass_radius = each.half_mass_radius * length,
         .velocity_dispersion = std::sqrt(members.square_speed / 3) * std::abs(speed),
         .spin = in_units(members.angular_momentum, length * speed),
         .offset = in_units(members.offset, scales.length),
         .shape = std::to_array(members.shape),
         .core = std::to_array(members.core)});
  }
}

void add_sphere_masses(Device& device, const ParticleSystem& system, const HaloSpec& spec,
                       const ParticleStore& particles, HaloCatalogue& halos) {
  constexpr double kFewestParticles = 5;
  const Scales& scales = system.scales;
  const Ranks& ranks = system.problem.ranks;
  const SphereMasses::ForEach densities = threshold_densities(system.universe, halos.time);
  SphereMasses::ForEach internal = densities;
  for (double& density : internal) density *= std::pow(scales.length, 3) / scales.mass_unit;
  if (spec.is_brief) internal = {internal[0]};
  const auto radius_of = [](double mass, double density) {
    return std::cbrt(mass / (4 * M_PI / 3 * density));
  };

  SphereMasses spheres(device, particles, system.problem);
  std::vector<HaloSpheres>& all = halos.spheres.value();
  for (std::size_t first = 0; ranks.any(first < all.size()); first += kPieceRows) {
    std::vector<SphereMasses::Centre> centres;
    for (std::size_t i = first; i < std::min<std::size_t>(first + kPieceRows, all.size()); ++i) {
      const auto internal_length = [&](double length) {
        return static_cast<float>(length / scales.length);
      };
      const auto [x, y, z] = all[i].centre;
      centres.push_back({{internal_length(x), internal_length(y), internal_length(z)},
                         internal_length(2 * radius_of(halos.masses[i], densities[2]))});
    }
    const std::vector<SphereMasses::ForEach> fixed_mass =
        spheres.find(ranks.join(centres), internal);
    for (std::size_t i = first; i < first + centres.size(); ++i) {
      const double particle = halos.masses[i] / static_cast<double>(halos.lengths[i]);
      for (std::size_t sphere = 0; sphere < densities.size(); ++sphere) {
        const double mass = fixed_mass[i - first][sphere] * scales.mass_unit;
        if (mass < (kFewestParticles - 0.01) * particle) continue;
        all[i].masses[sphere] = mass;
        all[i].radii[sphere] = radius_of(mass, densities[sphere]);
      }
    }
  }
}

}  // namespace gpusim
