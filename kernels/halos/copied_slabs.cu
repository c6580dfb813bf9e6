#include <algorithm>
#include <bit>
#include <stdexcept>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/halos/bands.hpp"
#include "kernels/halos/copied_slabs.hpp"
#include "kernels/particles/particle_copy.hpp"
#include "layouts/mappings/float3.hpp"

namespace gpusim {
namespace copied_slabs {

/// A group with fewer members is not listed, and spans fewer bands.
constexpr std::int64_t kFewMembers = 20;

/// A key is a particle's band in the slab, and then its slot.
struct KeyInSlab {
  AnyView particles;
  SlotLinks links;
  Bands bands;
  Interval slab;
  int slot_bits;
  std::uint32_t* counter;
  std::uint64_t* keys;

  [[nodiscard]] GPUSIM_HD int load(std::int64_t slot) const {
    return bands.of(particles.position(slot).x);
  }
  GPUSIM_HD void use(std::int64_t slot, int band) const {
    const int place = (band + bands.count - static_cast<int>(slab.first)) % bands.count;
    if (place < slab.count && links(slot))
      keys[take_ticket(counter, 0)] = std::uint64_t{1} * place << slot_bits | slot;
  }
};

struct SlotOfKey {
  const std::uint64_t* keys;
  int slot_bits;
  std::int64_t* slots;

  GPUSIM_HD void operator()(std::int64_t i) const {
    slots[i] = static_cast<std::int64_t>(keys[i] & ((std::uint64_t{1} << slot_bits) - 1));
  }
};

struct Group {
  std::uint32_t length;
  HaloMoments moments;
  std::vector<std::uint64_t> members;
};

class Sweep {
 public:
  Sweep(Device& device, const GroupSpec& spec, const ReadoutSource& source, bool with_members)
      : device_(device),
        spec_(spec),
        source_(source),
        with_members_(with_members),
        index_(device, *source.particles, linking_bands({spec.box, spec.linking_length}),
               spec.filter, spec.masses) {}

  /// In the order of the slabs.
  std::vector<Group> find() {
    const std::int64_t bands = index_.bands().count;
    std::int64_t most = static_cast<std::int64_t>(device_.free_bytes()) / kCopiedSlabBytes + 1;
    for (std::int64_t first = 0; first < bands;) {
      Interval slab{first - 1, 1};
      while (slab.count + 1 < bands &&
             index_.count({slab.first, slab.count + 1}) <= std::min(most, kMostSortable))
        ++slab.count;
      const std::int64_t next = search(slab);
      if (next == first && (most >= kMostSortable || slab.count + 1 >= bands))
        throw std::runtime_error("a group spans much of the box: lower output.linking_length");
      if (next == first) most *= 2;
      first = next;
    }
    return std::move(groups_);
  }

 private:
  /// Band by band.
  [[nodiscard]] Buffer<std::int64_t> list(const Interval& slab) const {
    const ParticleStore& particles = *source_.particles;
    const std::int64_t count = index_.count(slab);
    const auto slot_bits = static_cast<int>(std::bit_width<std::uint64_t>(particles.count()));
    Buffer<std::int64_t> slots(device_, count);
    KeySort sort(device_, count);
    const Buffer<std::uint32_t> counter(device_, std::vector<std::uint32_t>{0});
    device_.clear(sort.values(), count * sizeof(std::uint32_t));
    stream_each(device_, particles.count(),
                KeyInSlab{particles.view(), index_.links(), index_.bands(), slab, slot_bits,
                          counter.data(), sort.keys()});
    sort(count, slot_bits + static_cast<int>(std::bit_width<std::uint64_t>(slab.count)));
    for_each(device_, count, SlotOfKey{sort.keys(), slot_bits, slots.data()});
    return slots;
  }

  [[nodiscard]] FoundHalos link(const Buffer<std::int64_t>& slots) const {
    ParticleStore copy(device_, Float3Layout::mapping, slots.size(), {});
    for (const int column : {0, 1}) {
      read_vectors(source_, column == 0 ? Quantity::position : Quantity::velocity, slots.data(), 0,
                   slots.size(), reinterpret_cast<float*>(copy.column(column).data()));
    }
    number_rows(copy, 0);
    const GroupSpec all{spec_.box, spec_.linking_length, std::min(spec_.min_members, kFewMembers),
                        spec_.masses};
    return find_groups(device_, all, {.particles = &copy}, true);
  }

  /// Keeps the groups that begin after the slab's first band, and before the band that it returns.
  /// That is the first in which one may begin that goes on beyond the slab.
  std::int64_t search(const Interval& slab) {
    const std::int64_t first = slab.first + 1;
    std::int64_t next = slab.end() - kFewMembers;
    if (next <= first || index_.count(slab) == 0) return std::max(next, first);
    const Buffer<std::int64_t> slots = list(slab);
    const FoundHalos found = link(slots);

    std::vector<std::int64_t> ends;  // Of each band's rows in the copy.
    for (std::int64_t bands = 1; bands <= slab.count; ++bands)
      ends.push_back(index_.count({slab.first, bands}));
    const auto band_of = [&](std::uint32_t member) {
      return slab.first + (std::ranges::upper_bound(ends, found.members[member]) - ends.begin());
    };
    for (std::size_t i = 0; i < found.moments.size(); ++i) {
      if (band_of(found.starts[i + 1] - 1) + 1 == slab.end())
        next = std::clamp(band_of(found.starts[i]), first, next);
    }
    next = std::min<std::int64_t>(next, index_.bands().count);

    const auto of_row = download(device_, slots.data(), with_members_ ? slots.size() : 0);
    for (std::size_t i = 0; i < found.moments.size(); ++i) {
      const std::uint32_t start = found.starts[i], length = found.starts[i + 1] - start;
      if (length < spec_.min_members || band_of(start) < first || band_of(start) >= next) continue;
      std::vector<std::uint64_t> members(with_members_ ? length : 0);
      for (std::size_t n = 0; n < members.size(); ++n)
        members[n] = of_row[found.members[start + n]];
      std::ranges::sort(members);
      groups_.push_back({length, found.moments[i], std::move(members)});
    }
    return next;
  }

  Device& device_;
  const GroupSpec& spec_;
  const ReadoutSource& source_;
  bool with_members_;
  BandIndex index_;
  std::vector<Group> groups_;
};

}  // namespace copied_slabs

GroupsOfCopies find_groups_in_copies(Device& device, const GroupSpec& spec,
                                     const ReadoutSource& source, bool with_members) {
  using copied_slabs::Group;
  std::vector<Group> groups = copied_slabs::Sweep(device, spec, source, with_members).find();
  std::ranges::stable_sort(groups, std::greater(), &Group::length);
  GroupsOfCopies all;
  for (Group& group : groups) {
    all.halos.starts.push_back(all.halos.starts.back() + group.length);
    all.halos.moments.push_back(group.moments);
    all.members.insert(all.members.end(), group.members.begin(), group.members.end());
    group.members = std::vector<std::uint64_t>();
  }
  return all;
}

}  // namespace gpusim
