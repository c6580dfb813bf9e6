#include <algorithm>
#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/backend/sort.hpp"
#include "kernels/halos/sphere_masses.hpp"

namespace gpusim {
namespace {

/// Enough to bring a radius between two neighbouring particles.
constexpr int kHalvings = 18;

struct Halve {
  Bisection* searches;
  const std::uint64_t* sums;
  SphereMasses::ForEach densities;

  GPUSIM_HD void operator()(std::int64_t i) const {
    Bisection& search = searches[i / kSpheres];
    const auto sphere = static_cast<int>(i % kSpheres);
    const float radius = search.radius(sphere, SphereTrial::middle);
    const bool has_sum = search.needs_sum(sphere, densities[sphere]);
    const std::uint64_t mass = has_sum ? sums[i] : search.least[sphere];
    if (is_denser(mass, radius, densities[sphere])) {
      search.inner[sphere] = radius;
      search.least[sphere] = mass;
    } else {
      search.outer[sphere] = radius;
      if (has_sum) search.most[sphere] = mass;
    }
  }
};

}  // namespace

SphereMasses::SphereMasses(Device& device, const ParticleStore& particles, const Problem& whole)
    : device_(&device),
      particles_(&particles),
      ranks_(whole.ranks),
      masses_(whole.masses),
      mesh_(whole.mesh),
      most_bodies_(
          std::min(static_cast<std::int64_t>(device.free_bytes()) / kBytes, kMostSortable)),
      index_(device, particles,
             particles.count() <= most_bodies_
                 ? Bands{}
                 : Bands{Bands::kMost / double{mesh_.box}, 1, Bands::kMost}) {}

void SphereMasses::load(const Interval& slab) {
  if (slab.first == loaded_.first && slab.count == loaded_.count) return;
  loaded_ = slab;
  boxes_ = {};
  boxes_ = box_bodies(*device_, *particles_, index_, slab, masses_, mesh_.box);
}

Interval SphereMasses::widened(Interval slab) const {
  while (slab.count + 2 < index_.bands().count &&
         index_.count({slab.first - 1, slab.count + 2}) <= most_bodies_)
    slab = {slab.first - 1, slab.count + 2};
  return slab;
}

std::vector<SphereMasses::ForEach> SphereMasses::find(const std::vector<Centre>& centres,
                                                      const ForEach& densities) {
  const Bands& bands = index_.bands();
  std::vector<std::optional<ForEach>> found(centres.size());
  // Searches about those centres, still without masses, for which reach_of(x) is positive.
  const auto search_about = [&](const std::vector<Interval>& slabs, const auto& reach_of) {
    std::vector<std::size_t> places;
    std::vector<Centre> chosen;
    std::vector<float> reach;
    for (std::size_t i = 0; i < centres.size(); ++i) {
      const double distance = found[i] ? 0 : reach_of(centres[i].position.x);
      if (distance <= 0) continue;
      places.push_back(i);
      chosen.push_back(centres[i]);
      reach.push_back(static_cast<float>(distance));
    }
    if (chosen.empty()) return;
    const auto masses = search(chosen, reach, densities, slabs);
    for (std::size_t i = 0; i < places.size(); ++i) found[places[i]] = masses[i];
  };

  // Nearly every sphere lies within its centre's slab and a margin.
  if (bands.count > 1 && !ranks_.are_several()) {
    for (const Interval& slab : index_.cut(most_bodies_ * 3 / 4)) {
      const Interval window = widened(slab);
      search_about({window}, [&](float x) {
        if (bands.of(x) < slab.first || bands.of(x) >= slab.end()) return 0.0;
        const double at = x * bands.cells_per_length;
        constexpr double kRounding = 0x1p-6;  // Of a band.
        return (std::min(at - window.first, window.end() - at) - kRounding) /
               bands.cells_per_length;
      });
    }
  }
  // Each sum for the others goes through all the slabs.
  search_about(index_.cut(most_bodies_), [](float) { return INFINITY; });
  std::vector<ForEach> masses;
  masses.reserve(found.size());
  for (const std::optional<ForEach>& each : found) masses.push_back(each.value());
  return masses;
}

std::vector<std::optional<SphereMasses::ForEach>> SphereMasses::search(
    const std::vector<Centre>& centres, const std::vector<float>& reach, const ForEach& densities,
    const std::vector<Interval>& slabs) {
  Device& device = *device_;
  const auto halos = static_cast<std::uint32_t>(centres.size());
  const float widest = mesh_.box / 2;
  ForEach thresholds = densities;
  for (double& threshold : thresholds) threshold *= masses_.subunits;
  std::vector<Bisection> searches(halos);
  for (std::uint32_t halo = 0; halo < halos; ++halo) {
    searches[halo].centre = centres[halo].position;
    for (int s = 0; s < kSpheres; ++s)
      searches[halo].outer[s] = densities[s] > 0 ? std::min(centres[halo].radius, widest) : 0;
  }
  load(slabs[0]);  // Its sort is then over before the searches take their memory.
  const Buffer<Bisection> on_device(device, halos);
  const Buffer<std::uint64_t> sums(device, std::int64_t{kSpheres} * halos);
  const auto sum = [&](SphereTrial trial, bool stops_if_denser) {
    device.clear(sums.data(), sums.bytes());
    for (const Interval& slab : slabs) {
      load(slab);
      sum_in_spheres(device, boxes_,
                     {mesh_, static_cast<std::uint64_t>(rintf(masses_.common * masses_.subunits)),
                      on_device.data(), halos, trial, stops_if_denser, thresholds, sums.data()});
    }
    if (!ranks_.are_several()) return;
    std::vector<std::uint64_t> all = download(device, sums.data(), sums.size());
    ranks_.sum_all(all);
    device.copy(sums.data(), all.data(), sums.bytes());
    device.synchronize();
  };

  // Beside a larger halo, the first guess may still be too dense.
  std::vector<std::optional<ForEach>> masses(halos, ForEach{});
  for (bool has_grown = true; has_grown;) {
    for (std::uint32_t halo = 0; halo < halos; ++halo) {
      if (std::ranges::max(searches[halo].outer) <= reach[halo]) continue;
      masses[halo].reset();
      searches[halo] = {};  // Empty spheres cost nothing.
    }
    device.copy(on_device.data(), searches.data(), on_device.bytes());
    sum(SphereTrial::outer, true);
    has_grown = false;
    const std::vector<std::uint64_t> inside = download(device, sums.data(), sums.size());
    for (std::size_t i = 0; i < inside.size(); ++i) {
      Bisection& search = searches[i / kSpheres];
      float& outer = search.outer[i % kSpheres];
      const bool is_too_dense = is_denser(inside[i], outer, thresholds[i % kSpheres]);
      search.most[i % kSpheres] = is_too_dense ? ~std::uint64_t{0} : inside[i];
      if (outer == widest || !is_too_dense) continue;
      outer = std::min(2 * outer, widest);
      has_grown = true;
    }
  }
  device.copy(on_device.data(), searches.data(), on_device.bytes());
  for (int halving = 0; halving < kHalvings; ++halving) {
    // A whole sum gives a tighter bound, but the first may cut through a cluster's core.
    sum(SphereTrial::middle, halving == 0);
    for_each(device, sums.size(), Halve{on_device.data(), sums.data(), thresholds});
  }
  sum(SphereTrial::inner, false);
  const std::vector<std::uint64_t> inside = download(device, sums.data(), sums.size());
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (std::optional<ForEach>& own = masses[i / kSpheres])
      (*own)[i % kSpheres] = static_cast<double>(inside[i]) / masses_.subunits;
  }
  return masses;
}

}  // namespace gpusim
