#include <algorithm>

#include "kernels/backend/for_each.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/halos/halo_sums.hpp"
#include "kernels/particles/slot_masses.hpp"

namespace gpusim {
namespace {

/// Runs of this many members are summed first, so that no thread has a whole cluster to add up.
constexpr std::uint32_t kRun = 256;

/// Stands for the mass of a tracer, so that every halo has a centre.
constexpr float kLeastWeight = 0x1p-60F;

/// The members from `begin` to `end` among those of all halos. It is cut only between runs.
struct MemberRange {
  std::uint32_t begin, end;
  const std::uint32_t* slots;   ///< And then that of the first halo's first member.
  const float* velocities;      ///< x, y and z of each member.
  const std::uint32_t* starts;  ///< Of each halo that it meets, and of the next.
  std::uint32_t halos;
};

struct RowToSlot {
  const std::uint32_t* slot_of_row;
  std::uint32_t* rows;

  GPUSIM_HD void operator()(std::int64_t i) const { rows[i] = slot_of_row[rows[i]]; }
};

struct MemberReader {
  AnyView particles;
  SlotMasses masses;
  MeshGeometry box;
  MemberRange members;

  [[nodiscard]] GPUSIM_HD Vec3 anchor(std::uint32_t halo) const {
    const std::uint32_t first = halo == 0 ? members.end : members.starts[halo];
    return particles.position(members.slots[first - members.begin]);
  }

  GPUSIM_HD void add(std::uint32_t member, const Vec3& anchor, HaloMoments& sum) const {
    const std::int64_t place = member - members.begin;
    const std::uint32_t slot = members.slots[place];
    const Vec3 at = particles.position(slot);
    const double mass = masses(slot) > 0 ? masses(slot) : kLeastWeight;
    sum.fixed_mass += mass;
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      sum.position[axis] += mass * box.nearest_image(at[axis] - anchor[axis]);
      sum.velocity[axis] += mass * members.velocities[3 * place + axis];
    }
  }
};

/// Only a run that lies wholly in one halo is summed, or later read.
struct SumRun {
  MemberReader reader;
  HaloMoments* runs;

  GPUSIM_HD void operator()(std::int64_t run) const {
    const auto first = static_cast<std::uint32_t>(reader.members.begin + run * kRun);
    const std::uint32_t halo = range_of(reader.members.starts, reader.members.halos, first);
    if (reader.members.starts[halo + 1] - first < kRun) return;
    const Vec3 anchor = reader.anchor(halo);
    HaloMoments sum;
    for (std::uint32_t member = first; member < first + kRun; ++member) {
      reader.add(member, anchor, sum);
    }
    runs[run] = sum;
  }
};

/// A halo that goes on beyond the range is left as its moments so far.
struct SumHalo {
  MemberReader reader;
  const HaloMoments* runs;
  HaloMoments so_far;  ///< Of the first halo.
  std::int64_t first_halo;
  HaloMoments* halos;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto halo = static_cast<std::uint32_t>(first_halo + index);
    const Vec3 anchor = reader.anchor(halo);
    const MemberRange& range = reader.members;
    const bool is_cut = range.starts[halo + 1] > range.end;
    const std::uint32_t end = is_cut ? range.end : range.starts[halo + 1];
    HaloMoments sum = halo == 0 ? so_far : HaloMoments{};
    for (std::uint32_t member = halo == 0 ? range.begin : range.starts[halo]; member < end;) {
      if (member % kRun != 0 || end - member < kRun) {
        reader.add(member++, anchor, sum);
        continue;
      }
      const HaloMoments& run = runs[(member - range.begin) / kRun];
      sum.fixed_mass += run.fixed_mass;
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        sum.position[axis] += run.position[axis];
        sum.velocity[axis] += run.velocity[axis];
      }
      member += kRun;
    }
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (is_cut) break;
      sum.position[axis] = anchor[axis] + sum.position[axis] / sum.fixed_mass;
      sum.velocity[axis] /= sum.fixed_mass;
    }
    halos[index] = sum;
  }
};

}  // namespace

std::vector<HaloMoments> sum_halos(Device& device, const ReadoutSource& source, MassSource masses,
                                   const MeshGeometry& box, const Row* rows,
                                   const std::vector<std::uint32_t>& starts) {
  constexpr std::int64_t kBytesOfMember = 20;
  const std::int64_t all = starts.back();
  const auto halo_count = static_cast<std::uint32_t>(starts.size() - 1);
  const auto at_once = static_cast<std::int64_t>(
      std::max<std::uint64_t>(device.free_bytes() / kBytesOfMember / kRun, 1) * kRun);
  const AnyView view = source.particles->view();
  std::vector<HaloMoments> moments(halo_count);
  for (std::int64_t first = 0; first < all; first += at_once) {
    const std::int64_t count = std::min(at_once, all - first);
    const auto begin = static_cast<std::uint32_t>(first);
    const auto end = static_cast<std::uint32_t>(first + count);
    const std::uint32_t first_halo = range_of(starts.data(), halo_count, begin);
    const std::uint32_t halos = range_of(starts.data(), halo_count, end - 1) + 1 - first_halo;

    const Buffer<std::uint32_t> slots(device, count + 1), bounds(device, halos + 1);
    const Buffer<float> velocities(device, 3 * count);
    device.copy(slots.data(), rows + first, count * sizeof(Row));
    device.copy(slots.data() + count, rows + starts[first_halo], sizeof(Row));
    device.copy(bounds.data(), &starts[first_halo], bounds.bytes());
    read_vectors(source, Quantity::velocity, slots.data(), 0, count, velocities.data());
    if (source.slot_of_row != nullptr)
      for_each(device, slots.size(), RowToSlot{source.slot_of_row, slots.data()});

    const MemberReader reader{view,
                              {view, masses},
                              box,
                              {begin, end, slots.data(), velocities.data(), bounds.data(), halos}};
    const Buffer<HaloMoments> runs(device, count / kRun), batch(device, count / 64 + 1);
    for_each(device, runs.size(), SumRun{reader, runs.data()});
    for (std::int64_t done = 0; done < halos; done += batch.size()) {
      const std::int64_t more = std::min(batch.size(), halos - done);
      for_each(device, more, SumHalo{reader, runs.data(), moments[first_halo], done, batch.data()});
      device.copy(&moments[first_halo + done], batch.data(), more * sizeof(HaloMoments));
      device.synchronize();
    }
  }
  return moments;
}

}  // namespace gpusim
