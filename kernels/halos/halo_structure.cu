#include <algorithm>
#include <tuple>

#include "kernels/halos/halo_members.cuh"
#include "kernels/particles/slot_masses.hpp"

namespace gpusim {
namespace {

constexpr int kCurveBits = 14;  // Along an axis.
constexpr std::int64_t kHalosAtOnce = 1 << (63 - 3 * kCurveBits);

/// By Skilling's algorithm (2004).
GPUSIM_HD std::uint64_t hilbert_key(unsigned x, unsigned y, unsigned z) {
  unsigned axes[] = {x, y, z};
  for (unsigned bit = 1U << (kCurveBits - 1); bit > 1; bit /= 2) {
    repeat<3>([&](int i) {
      const unsigned swapped = (axes[i] & bit) != 0 ? 0 : (axes[0] ^ axes[i]) & (bit - 1);
      axes[0] ^= (axes[i] & bit) != 0 ? bit - 1 : swapped;
      axes[i] ^= swapped;
    });
  }
  axes[1] ^= axes[0];
  axes[2] ^= axes[1];
  unsigned flips = 0;
  for (unsigned bit = 1U << (kCurveBits - 1); bit > 1; bit /= 2)
    flips ^= (axes[2] & bit) != 0 ? bit - 1 : 0;
  std::uint64_t key = 0;
  for (int bit = kCurveBits - 1; bit >= 0; --bit)
    repeat<3>([&](int i) { key = key << 1U | ((axes[i] ^ flips) >> bit & 1U); });
  return key;
}

struct MemberSource {
  AnyView particles;
  const std::uint32_t* slot_of_row;
  SlotMasses masses;
  MeshGeometry box;
  const Vec3* anchors;  ///< Of each halo.

  [[nodiscard]] GPUSIM_HD std::uint32_t slot(Row row) const {
    return slot_of_row == nullptr ? row : slot_of_row[row];
  }

  /// In double, so that a halo on the box's edge loses no digits.
  [[nodiscard]] GPUSIM_HD Vec3 offset(Row row, std::uint32_t halo) const {
    const Vec3 at = particles.position(slot(row));
    const auto along = [&](int axis) {
      const double d = double{at[axis]} - anchors[halo][axis];
      return static_cast<float>(d - box.box * rint(d / box.box));
    };
    return {along(0), along(1), along(2)};
  }
};

struct MeasureHalo {
  MemberSource source;
  const Row* rows;
  const std::uint32_t* starts;
  std::uint32_t halos;
  std::uint32_t* set_of;
  std::uint64_t* extents;  ///< The complement of a float's bits.

  GPUSIM_HD void operator()(std::int64_t member) const {
    const std::uint32_t halo = set_of[member] =
        range_of(starts, halos, static_cast<std::uint32_t>(member));
    const Vec3 d = source.offset(rows[member], halo);
    keep_least(extents[halo], ~as_word(greater(fabsf(d.x), greater(fabsf(d.y), fabsf(d.z)))));
  }
};

struct KeyAlongCurve {
  MemberSource source;
  const std::uint32_t* set_of;
  const std::uint64_t* extents;
  std::uint64_t* keys;
  const Row* rows;

  GPUSIM_HD void operator()(std::int64_t member) const {
    const std::uint32_t halo = set_of[member];
    const float extent =
        greater(as_float(~static_cast<Word>(extents[halo])), kLeastSofteningRadius);
    const Vec3 d = source.offset(rows[member], halo);
    const auto cell = [&](float x) {
      return static_cast<unsigned>((x / extent + 1) * ((1 << (kCurveBits - 1)) - 1));
    };
    keys[member] =
        std::uint64_t{halo} << 3 * kCurveBits | hilbert_key(cell(d.x), cell(d.y), cell(d.z));
  }
};

struct FetchMember {
  MemberSource source;
  const Row* rows;
  const double* fixed_mass;
  SetsView sets;

  GPUSIM_HD void operator()(std::int64_t member) const {
    const std::uint32_t halo = sets.set_of[member];
    // A tracer has no mass.
    const double mass = greater(source.masses(source.slot(rows[member])), 0x1p-60F);
    sets.bodies[member] = {source.offset(rows[member], halo),
                           static_cast<float>(mass / fixed_mass[halo])};
  }
};

struct FetchCentre {
  MemberSource source;
  const Row* rows;
  const std::uint64_t* deepest;
  Vec3* centres;

  GPUSIM_HD void operator()(std::int64_t halo) const {
    centres[halo] =
        source.particles.position(source.slot(rows[static_cast<std::uint32_t>(deepest[halo])]));
  }
};

HaloBatch load_batch(Device& device, const ReadoutSource& source, const MemberSource& members,
                     const FoundHalos& found, const Interval& halos, bool with_velocities) {
  const std::uint32_t first = found.starts[halos.first], count = found.starts[halos.end()] - first;
  std::vector<std::uint32_t> starts;
  std::vector<double> fixed_mass;
  for (std::int64_t halo = halos.first; halo < halos.end(); ++halo) {
    starts.push_back(found.starts[halo] - first);
    fixed_mass.push_back(found.moments[halo].fixed_mass);
  }
  starts.push_back(count);
  HaloBatch batch{{device, count, halos.count},
                  {device, count},
                  {device, with_velocities ? 3 * std::int64_t{count} : 0},
                  {device, fixed_mass},
                  source.particles->global_indices()};
  KeySort sort(device, count);
  const Buffer<std::uint64_t> extents(device, std::vector(halos.count, ~std::uint64_t{0}));
  device.copy(batch.sets.starts.data(), starts.data(), batch.sets.starts.bytes());
  device.copy(sort.values(), found.rows() + first, count * sizeof(Row));
  const SetsView sets = batch.sets.view();
  for_each(device, count,
           MeasureHalo{members, sort.values(), sets.starts, sets.sets, batch.sets.set_of.data(),
                       extents.data()});
  for_each(device, count,
           KeyAlongCurve{members, sets.set_of, extents.data(), sort.keys(), sort.values()});
  sort(count, 3 * kCurveBits + static_cast<int>(std::bit_width(sets.sets)));
  device.copy(batch.rows.data(), sort.values(), batch.rows.bytes());
  for_each(device, count, FetchMember{members, batch.rows.data(), batch.fixed_mass.data(), sets});
  batch.sets.build();
  if (with_velocities)
    read_vectors(source, Quantity::velocity, batch.rows.data(), 0, count, batch.velocities.data());
  device.synchronize();
  return batch;
}

void add_batch(Device& device, const ReadoutSource& source, const FoundHalos& found,
               const StructureSpec& spec, const Interval& halos, HaloStructure& structure) {
  std::vector<Vec3> anchors;
  for (std::int64_t halo = halos.first; halo < halos.end(); ++halo) {
    const double* centre = found.moments[halo].position;
    anchors.push_back({static_cast<float>(centre[0]), static_cast<float>(centre[1]),
                       static_cast<float>(centre[2])});
  }
  const Buffer<Vec3> points(device, anchors);
  const AnyView view = source.particles->view();
  const MemberSource members{
      view, source.slot_of_row, {view, spec.masses}, spec.box, points.data()};
  const HaloBatch batch = load_batch(device, source, members, found, halos, spec.with_subhalos);
  {
    const Buffer<float> depths(device, batch.rows.size());
    const Buffer<std::uint64_t> deepest =
        find_deepest(device, batch.sets.view(), spec.softening_radius, depths.data(), false);
    for_each(device, halos.count,
             FetchCentre{members, batch.rows.data(), deepest.data(), points.data()});
    std::ranges::copy(download(device, points.data(), halos.count),
                      std::back_inserter(structure.centres));
  }
  if (!spec.with_subhalos) return;
  BoundSets bound = unbind(device, batch, find_basins(device, batch, spec), spec);
  add_bound_members(device, batch, bound, spec, structure.members);
  for (SubhaloMoments subhalo : bound.subhalos) {
    subhalo.position = multiply_add(1, subhalo.position, anchors[subhalo.halo]);
    subhalo.halo += static_cast<std::uint32_t>(halos.first);
    structure.subhalos.push_back(subhalo);
  }
}

}  // namespace

HaloStructure find_structure(Device& device, const ReadoutSource& source, const FoundHalos& found,
                             const StructureSpec& spec) {
  HaloStructure structure;
  const std::int64_t all = std::ssize(found.moments);
  structure.centres.reserve(all);
  const std::uint64_t at_once = std::min<std::uint64_t>(
      device.free_bytes() / structure_bytes(1, spec.with_subhalos), kMembersAtOnce);
  for (Interval halos{0, 0}; halos.end() < all;) {
    halos = {halos.end(), 1};
    while (halos.end() < all && halos.count < kHalosAtOnce &&
           found.starts[halos.end() + 1] - found.starts[halos.first] <= at_once)
      ++halos.count;
    add_batch(device, source, found, spec, halos, structure);
  }
  std::ranges::sort(structure.subhalos, {}, [](const SubhaloMoments& each) {
    return std::tuple(each.halo, ~each.length, each.most_bound);
  });
  return structure;
}

}  // namespace gpusim
