#include "sim/halos/halos.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "kernels/backend/arena.hpp"
#include "kernels/halos/copied_slabs.hpp"
#include "kernels/halos/whole_groups.hpp"
#include "kernels/particles/analysis_memory.hpp"
#include "sim/halos/halo_interiors.hpp"
#include "sim/halos/halo_merge.hpp"
#include "sim/halos/halo_properties.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

double wrapped(double x, double box) {
  const double image = x - box * std::floor(x / box);
  return image >= 0 && image < box ? image : 0;
}

/// They start at the lightest, so that the first is as complete as the rest.
std::vector<HaloResult::Bin> mass_bins(const std::vector<double>& masses) {
  constexpr double kPerDecade = HaloResult::kBinsPerDecade;
  const auto lightest = std::ranges::min_element(masses);
  std::map<int, std::int64_t> counts;
  for (const double mass : masses)
    ++counts[static_cast<int>(kPerDecade * std::log10(mass / *lightest))];
  std::vector<HaloResult::Bin> bins;
  bins.reserve(counts.size());
  for (const auto& [bin, count] : counts)
    bins.push_back({*lightest * std::pow(10, (bin + 0.5) / kPerDecade), count});
  return bins;
}

}  // namespace

Halos::Halos(const ParticleSystem& system, const HaloSpec& spec, Device& device, Scratch scratch)
    : system_(system),
      spec_(spec),
      group_spec_{.box = static_cast<float>(system.internal_box()),
                  .linking_length = static_cast<float>(spec.linking_length),
                  .min_members = spec.min_members,
                  .masses = system.problem.masses,
                  .filter = spec.filter},
      arena_(system.ranks().are_several()
                 ? nullptr
                 : open_arena(device, scratch.take<char>(0), scratch_bytes(system, spec))),
      device_(arena_ ? *arena_ : device) {}

std::uint64_t Halos::scratch_bytes(const ParticleSystem& system, const HaloSpec& spec) {
  if (system.ranks().are_several()) return 0;
  constexpr std::uint64_t kPadding = 16384;  // Of a few dozen buffers.
  const std::int64_t count = system.problem.count;
  return bounded_bytes(
      system.problem,
      kPadding + std::max<std::uint64_t>(kLinkingBytes * count, halo_interior_bytes(spec, count)));
}

std::uint64_t Halos::host_bytes(const ParticleSystem& system, const HaloSpec& spec) {
  const std::uint64_t count = system.problem.count;
  if (system.ranks().are_several() || scratch_bytes(system, spec) >= kLinkingBytes * count)
    return 0;
  if (count > kMostSortable) return count * (spec.with_members ? 12 : 2);
  return count * sizeof(Row);  // Each member's row twice, while the slabs are joined.
}

HaloCatalogue Halos::find(double time, const ReadoutSource& source) {
  HaloCatalogue halos = link(time, source);
  if (spec_.with_masses) add_sphere_masses(device_, system_, spec_, *source.particles, halos);
  if (!spec_.is_brief) add_halo_properties(device_, system_, spec_, source, halos);
  return halos;
}

HaloCatalogue Halos::link(double time, const ReadoutSource& source) {
  if (source.particles->count() > kMostSortable) {
    const auto [found, members] =
        find_groups_in_copies(device_, group_spec_, source, spec_.with_members);
    return catalogue(time, found, members);
  }
  if (!system_.ranks().are_several()) {
    const FoundHalos found = find_groups(device_, group_spec_, source, spec_.with_members);
    const auto end = spec_.with_members ? found.members.end() : found.members.begin();
    HaloCatalogue halos =
        catalogue(time, found, std::vector<std::uint64_t>(found.members.begin(), end));
    if (spec_.looks_inside())
      add_centres_and_subhalos(device_, system_, spec_, source, found, halos);
    return halos;
  }

  const ParticleStore groups = gather_whole_groups(system_.problem, group_spec_, source);
  GroupSpec spec = group_spec_;
  spec.filter = {};  // Only particles that link were gathered.
  const FoundHalos found = find_groups(device_, spec, {.particles = &groups}, spec_.with_members);
  const std::vector<std::uint64_t> global_indices =
      read_global_indices(groups, {0, spec_.with_members ? groups.count() : 0});
  std::vector<std::uint64_t> members(spec_.with_members ? found.members.size() : 0);
  for (std::size_t i = 0; i < members.size(); ++i) members[i] = global_indices[found.members[i]];
  HaloCatalogue own = catalogue(time, found, members);
  if (spec_.looks_inside())
    add_centres_and_subhalos(device_, system_, spec_, {.particles = &groups}, found, own);
  return merge_halos(system_.problem.ranks, own);
}

HaloCatalogue Halos::catalogue(double time, const FoundHalos& found,
                               std::span<const std::uint64_t> member_global_indices) const {
  const Scales& scales = system_.scales;
  HaloCatalogue halos;
  halos.time = time;
  halos.linking_length = spec_.linking_length * scales.length;
  halos.min_members = spec_.min_members;
  for (std::size_t i = 0; i < found.moments.size(); ++i) {
    const HaloMoments& halo = found.moments[i];
    halos.lengths.push_back(found.starts[i + 1] - found.starts[i]);
    halos.masses.push_back(halo.fixed_mass * scales.mass_unit);
    for (int axis = 0; axis < 3; ++axis) {
      halos.positions.push_back(
          wrapped(halo.position[axis] * scales.length, system_.universe.box_size));
      halos.velocities.push_back(halo.velocity[axis] * scales.momentum);
    }
  }
  if (spec_.with_members) {
    halos.next_member_ids = [ids =
                                 std::optional(ids_of(system_, member_global_indices))]() mutable {
      return std::exchange(ids, std::nullopt);
    };
  }
  return halos;
}

HaloResult summarise_halos(const HaloCatalogue& halos) {
  HaloResult result;
  result.time = halos.time;
  result.count = std::ssize(halos.lengths);
  if (result.count == 0) return result;
  for (const std::int64_t length : halos.lengths) result.members += length;
  for (std::int64_t i = 0; i < std::min<std::int64_t>(result.count, 5); ++i) {
    const double* at = &halos.positions[3 * i];
    result.longest.push_back({halos.lengths[i], halos.masses[i], {at[0], at[1], at[2]}});
  }

  result.bins = mass_bins(halos.masses);
  if (halos.spheres) {
    // Spheres much lighter than the least group are not all found.
    const double least = 2 * std::ranges::min(halos.masses);
    std::vector<double> masses;
    for (const HaloSpheres& spheres : *halos.spheres) {
      if (spheres.masses[2] >= least) masses.push_back(spheres.masses[2]);
    }
    result.sphere_bins = mass_bins(masses);
  }
  if (halos.subhalos) {
    std::vector<double> masses;
    for (std::size_t i = 1; i < halos.subhalos->size(); ++i) {
      if ((*halos.subhalos)[i].halo == (*halos.subhalos)[i - 1].halo)
        masses.push_back((*halos.subhalos)[i].mass);
    }
    result.satellite_bins = mass_bins(masses);
    result.subhalos = std::ssize(*halos.subhalos);
  }
  return result;
}

}  // namespace gpusim
