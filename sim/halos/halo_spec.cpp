#include "sim/halos/halo_spec.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"

namespace gpusim {
namespace {

LinkFilter link_filter(const HaloLinking& linking, const Scales& scales) {
  LinkFilter filter;
  for (const Interval& rows : linking.rows) filter.ranges[filter.range_count++] = rows;
  filter.heaviest = scales.fixed_mass(linking.heaviest);
  return filter;
}

/// The least among the types that link.
double linked_softening(const GravityConfig& gravity, const std::vector<TypeRange>& types,
                        const std::optional<HaloLinking>& linking) {
  double least = INFINITY;
  std::int64_t first = 0;
  for (const TypeRange& range : types) {
    const auto links = [&](const Interval& rows) {
      return rows.within({first, range.count}).count > 0;
    };
    if (!linking || std::ranges::any_of(linking->rows, links))
      least = std::min(least, gravity.softening_of(range.type));
    first += range.count;
  }
  return least;
}

}  // namespace

HaloSpec choose_halos(const OutputConfig& output, const GravityConfig& gravity,
                      const ParticleSystem& system, const std::optional<HaloLinking>& linking) {
  if (output.halo_masses && !system.universe.cosmology)
    refuse("output.halo_masses: the critical density needs a comoving run, with [cosmology]");
  const double box = system.universe.box_size;
  const double spacing = linking ? linking->spacing : box / system.per_side();
  const double shortest = LinkGrid::shortest_length() * std::max(box / spacing, system.per_side());
  if (!(output.linking_length >= shortest)) {
    refuse("output.linking_length: {:g} is finer than the positions resolve; the limit is {:.2g}",
           output.linking_length, shortest);
  }
  return {.linking_length = linking
                                ? output.linking_length * spacing / system.scales.length
                                : output.linking_length * system.internal_box() / system.per_side(),
          .min_members = output.min_members,
          .filter = linking ? link_filter(*linking, system.scales) : LinkFilter{},
          // A mesh run has no softening of its own.
          .softening = gravity.softening.empty()
                           ? spacing / 25
                           : linked_softening(gravity, system.labels->types, linking),
          .with_members = output.halo_members,
          .with_masses = output.halo_masses || (output.merger_trees && system.universe.cosmology),
          .with_subhalos = output.subhalos};
}

}  // namespace gpusim
