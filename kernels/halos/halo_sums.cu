#include "kernels/backend/for_each.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/halos/halo_sums.hpp"
#include "kernels/particles/slot_masses.hpp"

namespace gpusim {
namespace {

constexpr std::uint32_t kRun = HaloSums::kRun;

/// Stands for the mass of a tracer, so that every halo has a centre.
constexpr float kLeastWeight = 0x1p-60F;

struct MemberReader {
  AnyView particles;
  SlotMasses masses;
  MeshGeometry box;
  HaloMembers members;

  [[nodiscard]] GPUSIM_HD Vec3 anchor(std::uint32_t halo) const {
    return particles.position(members.slots[members.starts[halo]]);
  }

  GPUSIM_HD void add(std::uint32_t member, const Vec3& anchor, HaloMoments& sum) const {
    const std::uint32_t slot = members.slots[member];
    const Vec3 at = particles.position(slot);
    const double mass = masses(slot) > 0 ? masses(slot) : kLeastWeight;
    sum.fixed_mass += mass;
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      sum.position[axis] += mass * box.nearest_image(at[axis] - anchor[axis]);
      sum.velocity[axis] += mass * members.velocities[std::int64_t{3} * member + axis];
    }
  }
};

/// Only a run that lies wholly in one halo is summed, or later read.
struct SumRun {
  MemberReader reader;
  HaloMoments* runs;

  GPUSIM_HD void operator()(std::int64_t run) const {
    const auto first = static_cast<std::uint32_t>(run * kRun);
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

struct SumHalo {
  MemberReader reader;
  const HaloMoments* runs;
  std::int64_t first_halo;
  HaloMoments* halos;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto halo = static_cast<std::uint32_t>(first_halo + index);
    const Vec3 anchor = reader.anchor(halo);
    const std::uint32_t end = reader.members.starts[halo + 1];
    HaloMoments sum;
    for (std::uint32_t member = reader.members.starts[halo]; member < end;) {
      if (member % kRun != 0 || end - member < kRun) {
        reader.add(member++, anchor, sum);
        continue;
      }
      const HaloMoments& run = runs[member / kRun];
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
      sum.position[axis] = anchor[axis] + sum.position[axis] / sum.fixed_mass;
      sum.velocity[axis] /= sum.fixed_mass;
    }
    halos[index] = sum;
  }
};

MemberReader make_reader(const ParticleStore& particles, MassSource masses, const MeshGeometry& box,
                         const HaloMembers& members) {
  const AnyView view = particles.view();
  return {view, SlotMasses(view, masses), box, members};
}

}  // namespace

HaloSums::HaloSums(const ParticleStore& particles, MassSource masses, const MeshGeometry& box,
                   const HaloMembers& members, HaloMoments* runs)
    : particles_(&particles), masses_(masses), box_(box), members_(members), runs_(runs) {
  for_each(particles.device(), members.count / kRun,
           SumRun{make_reader(particles, masses, box, members), runs});
}

void HaloSums::write(std::int64_t first_halo, std::int64_t count, HaloMoments* halos) const {
  for_each(particles_->device(), count,
           SumHalo{make_reader(*particles_, masses_, box_, members_), runs_, first_halo, halos});
}

}  // namespace gpusim
