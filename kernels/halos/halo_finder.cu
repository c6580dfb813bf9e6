#include <algorithm>
#include <bit>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/halo_finder.hpp"

namespace gpusim {
namespace {

/// Returns 1 for a particle that links.
struct SetAsideSlot {
  SlotLinks links;
  std::uint64_t unlinked_key;
  std::uint64_t* keys;

  GPUSIM_HD std::uint64_t operator()(std::int64_t slot) const {
    if (links(slot)) return 1;
    keys[slot] = unlinked_key;
    return 0;
  }
};

struct CountMember {
  UnionFind sets;
  std::uint32_t* lengths;

  GPUSIM_HD void operator()(std::int64_t place) const {
    count_one(lengths, sets.root(static_cast<std::uint32_t>(place)));
  }
};

/// A halo's entry holds the complement of its length, and then its root: so they sort as wanted.
struct ListHalo {
  const std::uint32_t* lengths;
  std::int64_t min_members;
  std::uint32_t* counter;
  std::uint64_t* entries;

  GPUSIM_HD void operator()(std::int64_t root) const {
    if (lengths[root] < min_members) return;
    entries[take_ticket(counter, 0)] = std::uint64_t{~lengths[root]} << 32U | root;
  }
};

struct NumberHalo {
  const std::uint64_t* entries;
  std::uint32_t* number_of_root;  ///< From 1; 0 for a group that is too small.

  GPUSIM_HD void operator()(std::int64_t halo) const {
    number_of_root[static_cast<std::uint32_t>(entries[halo])] =
        static_cast<std::uint32_t>(halo + 1);
  }
};

struct ListMember {
  FieldView rows;
  const std::uint32_t* slots;
  UnionFind sets;
  const std::uint32_t* number_of_root;
  int row_bits;
  std::uint32_t* counter;
  std::uint64_t* member_keys;
  std::uint32_t* member_slots;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const std::uint64_t number = number_of_root[sets.root(static_cast<std::uint32_t>(place))];
    if (number == 0) return;
    const std::uint32_t member = take_ticket(counter, 0);
    member_keys[member] = (number - 1) << row_bits | rows[slots[place]];
    member_slots[member] = slots[place];
  }
};

struct RowOfKey {
  const std::uint64_t* keys;
  int row_bits;
  Row* rows;

  GPUSIM_HD void operator()(std::int64_t member) const {
    rows[member] = static_cast<Row>(keys[member] & ((std::uint64_t{1} << row_bits) - 1));
  }
};

int bits_for(std::uint64_t count) { return static_cast<int>(std::bit_width(count)); }

}  // namespace

HaloFinder::Arrays::Arrays(Scratch& scratch, std::int64_t count)
    : padded_count((count / 64 + 1) * 64),
      keys(scratch.take<std::uint64_t>(2 * padded_count)),
      values(scratch.take<std::uint32_t>(2 * padded_count)),
      counter(scratch.take<std::uint32_t>(1)),
      runs(scratch.take<HaloMoments>(count / HaloSums::kRun)),
      batch(count / 256 + 64),
      halos(scratch.take<HaloMoments>(batch)) {}

HaloFinder::HaloFinder(Device& device, const Spec& spec, Scratch scratch)
    : device_(&device),
      spec_(spec),
      grid_(spec.box, spec.linking_length),
      arrays_(scratch, spec.count),
      sort_(device, spec.count) {}

std::vector<std::uint32_t> HaloFinder::list_members(const ParticleStore& particles,
                                                    SortArrays& lists) {
  Device& device = *device_;
  const AnyView view = particles.view();
  write_cell_keys(device, view, spec_.count, grid_, lists.keys, lists.values);
  std::int64_t count = spec_.count;  // Of those that link, which sort first.
  if (!spec_.filter.takes_all()) {
    const SlotLinks links{
        spec_.filter, view[Field::row], particles.global_indices(), {view, spec_.masses}};
    count = static_cast<std::int64_t>(
        sum_each(device, count, SetAsideSlot{links, grid_.unlinked_key(), lists.keys}));
  }
  if (count == 0) return {0};
  sort_(lists, spec_.count, grid_.key_bits());
  const UnionFind sets{lists.spare_values};
  auto* by_root = reinterpret_cast<std::uint32_t*>(lists.spare_keys);
  link_cells(device, particles.view(), grid_,
             {lists.keys, lists.values, static_cast<std::uint32_t>(count)}, by_root, sets);

  device.clear(by_root, count * sizeof(std::uint32_t));
  device.clear(arrays_.counter, sizeof(std::uint32_t));
  for_each(device, count, CountMember{sets, by_root});
  for_each(device, count, ListHalo{by_root, spec_.min_members, arrays_.counter, lists.keys});
  const std::int64_t halos = download(device, arrays_.counter, 1)[0];
  std::vector<std::uint32_t> starts{0};
  if (halos == 0) return starts;
  std::vector<std::uint64_t> entries = download(device, lists.keys, halos);
  std::sort(entries.begin(), entries.end());
  for (const std::uint64_t entry : entries) {
    starts.push_back(starts.back() + ~static_cast<std::uint32_t>(entry >> 32U));
  }

  device.copy(lists.keys, entries.data(), halos * sizeof(std::uint64_t));
  device.clear(by_root, count * sizeof(std::uint32_t));
  device.clear(arrays_.counter, sizeof(std::uint32_t));
  for_each(device, halos, NumberHalo{lists.keys, by_root});
  std::uint32_t* member_slots = by_root + arrays_.padded_count;
  for_each(device, count,
           ListMember{particles.view()[Field::row], lists.values, sets, by_root,
                      bits_for(spec_.count), arrays_.counter, lists.keys, member_slots});
  device.copy(lists.values, member_slots, starts.back() * sizeof(std::uint32_t));
  sort_(lists, starts.back(), bits_for(spec_.count) + bits_for(halos));
  device.synchronize();  // The copy of the entries must not outlive them.
  return starts;
}

FoundHalos HaloFinder::find(const ReadoutSource& source, bool with_members) {
  Device& device = *device_;
  const std::int64_t padded = arrays_.padded_count;
  SortArrays lists{arrays_.keys, arrays_.values, arrays_.keys + padded, arrays_.values + padded};
  FoundHalos found;
  found.starts = list_members(*source.particles, lists);
  const std::int64_t halos = std::ssize(found.starts) - 1;
  const std::uint32_t members = found.starts.back();
  if (halos == 0) return found;

  Row* rows = lists.spare_values;
  for_each(device, members, RowOfKey{lists.keys, bits_for(spec_.count), rows});
  // The two arrays of keys have four words for each particle.
  auto* velocities = reinterpret_cast<float*>(arrays_.keys);
  auto* starts = reinterpret_cast<std::uint32_t*>(arrays_.keys) + 3 * padded;
  read_vectors(source, Quantity::velocity, rows, 0, members, velocities);
  device.copy(starts, found.starts.data(), found.starts.size() * sizeof(std::uint32_t));

  const HaloSums sums(
      *source.particles, spec_.masses, grid_.box,
      {lists.values, velocities, starts, members, static_cast<std::uint32_t>(halos)}, arrays_.runs);
  found.moments.resize(halos);
  for (std::int64_t first = 0; first < halos; first += arrays_.batch) {
    const std::int64_t count = std::min(arrays_.batch, halos - first);
    sums.write(first, count, arrays_.halos);
    device.copy(&found.moments[first], arrays_.halos, count * sizeof(HaloMoments));
    device.synchronize();
  }
  found.members_on_device = rows;
  if (with_members) found.members = download(device, rows, members);
  return found;
}

}  // namespace gpusim
