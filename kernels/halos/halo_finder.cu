#include <algorithm>
#include <bit>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/bands.hpp"
#include "kernels/halos/halo_finder.hpp"
#include "kernels/halos/slab_groups.hpp"

namespace gpusim {
namespace {

/// The places, in the order of the cells, of a slab's first band and then of its ghosts.
struct SlabFaces {
  std::uint32_t in_first_band, own, ghosts;

  [[nodiscard]] std::uint32_t count() const { return in_first_band + ghosts; }
  [[nodiscard]] GPUSIM_HD std::uint32_t place(std::int64_t index) const {
    return static_cast<std::uint32_t>(index < in_first_band ? index : index - in_first_band + own);
  }
};

/// Such a group may go on in another slab, and so is kept whatever its length.
struct MarkOpenGroup {
  SlabFaces faces;
  UnionFind sets;
  std::uint8_t* is_open;

  GPUSIM_HD void operator()(std::int64_t index) const {
    raise_flag(is_open[sets.root(faces.place(index))]);
  }
};

struct GroupOnFace {
  SlabFaces faces;
  UnionFind sets;
  const std::uint32_t* number_of_root;
  std::uint32_t* groups;

  GPUSIM_HD void operator()(std::int64_t index) const {
    groups[index] = number_of_root[sets.root(faces.place(index))] - 1;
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
  const std::uint8_t* is_open;
  std::int64_t min_members;
  std::uint32_t* counter;
  std::uint64_t* entries;

  GPUSIM_HD void operator()(std::int64_t root) const {
    if (lengths[root] < min_members && is_open[root] == 0) return;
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
  AnyView particles;
  const std::uint32_t* slots;
  UnionFind sets;
  const std::uint32_t* number_of_root;
  int row_bits;
  std::uint32_t* counter;
  std::uint64_t* member_keys;

  GPUSIM_HD void operator()(std::int64_t place) const {
    const std::uint64_t number = number_of_root[sets.root(static_cast<std::uint32_t>(place))];
    if (number == 0) return;
    member_keys[take_ticket(counter, 0)] = (number - 1) << row_bits | particles.row(slots[place]);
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

/// The search in one slab. It takes no more memory than its sorts do: all else lives in the arrays
/// that they leave idle.
class SlabSearch {
 public:
  /// `window` is the slab with its ghosts.
  SlabSearch(Device& device, const ParticleStore& particles, const BandIndex& index,
             const Interval& window)
      : device_(device),
        particles_(particles),
        count_(index.count(window)),
        padded_((count_ / 64 + 1) * 64),
        rows_(device, padded_),
        spare_values_(device, padded_),
        keys_(device, 2 * padded_),
        counter_(device, 1),
        sort_(device, count_),
        lists_{keys_.data(), rows_.data(), keys_.data() + padded_, spare_values_.data()} {
    require_sortable(count_);
    index.list(window, lists_.values);
  }

  void link(const LinkGrid& grid) {
    key_listed_slots(device_, particles_.view(), count_, grid, lists_.keys, lists_.values);
    sort_(lists_, count_, grid.key_bits());
    link_cells(device_, particles_.view(), grid,
               {lists_.keys, lists_.values, static_cast<std::uint32_t>(count_)}, by_root(), sets());
  }

  /// Longest first, and without their members.
  SlabGroups list_groups(const SlabFaces& faces, std::int64_t min_members) {
    std::uint32_t* on_faces = by_root() + padded_;
    auto* is_open = reinterpret_cast<std::uint8_t*>(on_faces);
    device_.clear(by_root(), padded_ * sizeof(std::uint32_t) + count_);
    device_.clear(counter_.data(), counter_.bytes());
    for_each(device_, faces.own, CountMember{sets(), by_root()});
    for_each(device_, faces.count(), MarkOpenGroup{faces, sets(), is_open});
    for_each(device_, count_,
             ListHalo{by_root(), is_open, min_members, counter_.data(), lists_.keys});
    std::vector<std::uint64_t> entries =
        download(device_, lists_.keys, download(device_, counter_.data(), 1)[0]);
    if (entries.empty()) return {};
    std::sort(entries.begin(), entries.end());
    SlabGroups groups;
    for (const std::uint64_t entry : entries) {
      groups.starts.push_back(groups.starts.back() + ~static_cast<std::uint32_t>(entry >> 32U));
      groups.roots.push_back(static_cast<std::uint32_t>(entry));
    }

    device_.copy(lists_.keys, entries.data(), entries.size() * sizeof(std::uint64_t));
    device_.clear(by_root(), count_ * sizeof(std::uint32_t));
    for_each(device_, std::ssize(entries), NumberHalo{lists_.keys, by_root()});
    for_each(device_, faces.count(), GroupOnFace{faces, sets(), by_root(), on_faces});
    device_.synchronize();  // The copy of the entries must not outlive them.
    if (faces.count() == 0) return groups;
    groups.of_first_band = download(device_, on_faces, faces.in_first_band);
    groups.of_ghosts = download(device_, on_faces + faces.in_first_band, faces.ghosts);
    return groups;
  }

  /// It ends the search.
  Buffer<Row> list_members(const SlabFaces& faces, const SlabGroups& groups) {
    if (groups.starts.back() == 0) return {};
    const int row_bits = bits_for(particles_.count());
    device_.clear(counter_.data(), counter_.bytes());
    for_each(device_, faces.own,
             ListMember{particles_.view(), lists_.values, sets(), by_root(), row_bits,
                        counter_.data(), lists_.keys});
    sort_(lists_, groups.starts.back(), row_bits + bits_for(groups.roots.size()));
    for_each(device_, groups.starts.back(), RowOfKey{lists_.keys, row_bits, rows_.data()});
    return std::move(rows_);
  }

 private:
  [[nodiscard]] UnionFind sets() const { return {lists_.spare_values}; }
  [[nodiscard]] std::uint32_t* by_root() const {
    return reinterpret_cast<std::uint32_t*>(lists_.spare_keys);
  }

  Device& device_;
  const ParticleStore& particles_;
  std::int64_t count_;
  std::int64_t padded_;
  Buffer<Row> rows_;  ///< First, so that it leaves one gap behind it. Until the end, sorted values.
  Buffer<std::uint32_t> spare_values_;
  Buffer<std::uint64_t> keys_;
  Buffer<std::uint32_t> counter_;
  ArraySort sort_;
  SortArrays lists_;
};

/// Without the moments.
FoundHalos link_slabs(Device& device, const GroupSpec& spec, const ParticleStore& particles) {
  const LinkGrid grid(spec.box, spec.linking_length);
  const std::int64_t most =
      std::min(static_cast<std::int64_t>(device.free_bytes()) / kLinkingBytes, kMostSortable);
  const BandIndex index(device, particles,
                        particles.count() <= most ? Bands{} : linking_bands(grid), spec.filter,
                        spec.masses);
  const std::vector<Interval> slabs = index.cut(most, 1);
  const bool is_whole = slabs.size() == 1;
  const auto count = [&](const Interval& bands) {
    return static_cast<std::uint32_t>(index.count(bands));
  };

  FoundHalos found;
  std::vector<SlabGroups> of_slabs;
  for (const Interval& slab : slabs) {
    SlabGroups& groups = of_slabs.emplace_back();
    const Interval window{slab.first, slab.count + 1};
    if (count(window) == 0) continue;
    const SlabFaces faces{is_whole ? 0 : count({slab.first, 1}), count(slab),
                          is_whole ? 0 : count({slab.end(), 1})};
    // The last band is up to twice as thick as the others.
    const int planes = index.bands().planes;
    SlabSearch search(device, particles, index, window);
    search.link(is_whole ? grid : grid.part({slab.first * planes, (window.count + 1) * planes}));
    groups = search.list_groups(faces, spec.min_members);
    Buffer<Row> members = search.list_members(faces, groups);
    if (is_whole) {
      found.members_on_device = std::move(members);
    } else if (groups.starts.back() > 0) {
      groups.members = download(device, members.data(), groups.starts.back());
    }
  }
  SlabGroups whole = is_whole ? std::move(of_slabs[0]) : join_slabs(of_slabs, spec.min_members);
  found.starts = std::move(whole.starts);
  found.members = std::move(whole.members);
  return found;
}

}  // namespace

FoundHalos find_groups(Device& device, const GroupSpec& spec, const ReadoutSource& source,
                       bool with_members) {
  FoundHalos found = link_slabs(device, spec, *source.particles);
  found.moments =
      sum_halos(device, source, spec.masses, MeshGeometry(2, spec.box), found.rows(), found.starts);
  if (with_members && found.members_on_device.size() > 0)
    found.members = download(device, found.rows(), found.starts.back());
  return found;
}

}  // namespace gpusim
