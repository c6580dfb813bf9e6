#include <algorithm>
#include <cmath>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/select.cuh"
#include "kernels/pairs/near_pairs.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {
namespace {

constexpr int kMostNearTargets = 512;

float least_softening_radius(const Softening& softening) {
  return *std::min_element(softening.radii, softening.radii + softening.ranges);
}

struct ListNearSource {
  BodyReader bodies;
  Region region;
  std::uint32_t* sources;

  [[nodiscard]] GPUSIM_HD bool keeps(std::int64_t slot) const {
    return region.has_source(bodies.position(slot));
  }
  GPUSIM_HD void store(std::uint32_t place, std::int64_t slot) const {
    sources[place] = static_cast<std::uint32_t>(slot);
  }
};

/// A thread takes one target, and one of the parts of the sources. Lengths are in cutoffs.
struct SumNearPairs {
  BodyReader bodies;
  ActiveSet active;
  Softening softening;
  MeshGeometry mesh;
  float per_cutoff;
  float per_unit;  ///< Of the sums.
  std::uint32_t parts;
  const std::uint32_t* source_count;
  const std::uint32_t* sources;
  std::uint64_t* sums;

  [[nodiscard]] GPUSIM_HD float radius_of(std::int64_t slot) const {
    return per_cutoff * softening.softening_radius(softening.is_mixed() ? bodies.row(slot) : 0);
  }

  GPUSIM_HD void operator()(std::int64_t thread) const {
    const std::int64_t target = thread % active.count, slot = active.slot(target);
    const Vec3 at = bodies.position(slot);
    const float radius = radius_of(slot);
    std::int64_t total[3] = {};
    for (auto i = static_cast<std::uint32_t>(thread / active.count); i < *source_count;
         i += parts) {
      const Vec3 apart = bodies.position(sources[i]) - at;
      const Vec3 d{per_cutoff * mesh.nearest_image(apart.x),
                   per_cutoff * mesh.nearest_image(apart.y),
                   per_cutoff * mesh.nearest_image(apart.z)};
      if (squared_length(d) >= 1) continue;
      Acceleration pair{};
      add_softened<Range::cut, false>(pair, d, per_unit * bodies.mass(sources[i]), softening,
                                      greater(radius, radius_of(sources[i])));
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        total[axis] += static_cast<std::int64_t>(pair.force[axis]);
    }
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      if (total[axis] != 0)
        atomic_add(sums[3 * target + axis], static_cast<std::uint64_t>(total[axis]));
    }
  }
};

struct StoreNearSum {
  BodyReader bodies;
  ActiveSet active;
  float unit;
  const std::uint64_t* sums;
  Acceleration* accelerations;

  GPUSIM_HD void operator()(std::int64_t target) const {
    const auto force = [&](int axis) {
      return unit * static_cast<float>(static_cast<std::int64_t>(sums[3 * target + axis]));
    };
    accelerations[bodies.row(active.slot(target))] = {{force(0), force(1), force(2)}, 0};
  }
};

}  // namespace

NearPairSums::NearPairSums(Device& device) : sums_(device, 1 + 3 * kMostNearTargets) {}

bool NearPairSums::suit(const Bodies& bodies, const ActiveSet& active) {
  const Problem& problem = bodies.problem();
  const int most = bodies.device().kind() == DeviceKind::gpu ? kMostNearTargets : 4;
  return active.slots != nullptr && active.count <= most && !problem.ranks.are_several() &&
         !problem.is_extended() &&
         least_softening_radius(problem.softening) > 0x1p-17F * problem.mesh.box;
}

void NearPairSums::operator()(const Bodies& bodies, const Region& region, const ActiveSet& active,
                              std::uint32_t* scratch) const {
  Device& device = bodies.device();
  const Problem& problem = bodies.problem();
  auto* source_count = reinterpret_cast<std::uint32_t*>(sums_.data());
  device.clear(sums_.data(), sums_.bytes());
  select_each(device, bodies.count(), ListNearSource{bodies.reader(), region, scratch},
              source_count);

  // All the mass, which is about 1, gives a force of under 3 over the square of a softening radius.
  const float per_cutoff = 1 / problem.cutoff;
  const float radius = per_cutoff * least_softening_radius(problem.softening);
  const float per_unit = std::ldexp(1.0F, 59 + 2 * std::ilogb(radius));
  const std::uint32_t parts = device.kind() == DeviceKind::gpu ? 1024 : 1;
  for_each(device, active.count * parts,
           SumNearPairs{bodies.reader(), active, problem.softening, problem.mesh, per_cutoff,
                        per_unit, parts, source_count, scratch, sums_.data() + 1});
  for_each(device, active.count,
           StoreNearSum{bodies.reader(), active, per_cutoff * per_cutoff / per_unit,
                        sums_.data() + 1, bodies.accelerations()});
}

}  // namespace gpusim
