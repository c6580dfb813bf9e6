#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/quick_pixels.hpp"
#include "kernels/physics/light_shares.hpp"

namespace gpusim {
namespace {

struct AddToMaps {
  ConeCrossings::Finder finder;
  ConeMaps maps;
  MassSource masses;
  QuickPixels quick{finder.sweep, maps};

  /// By the Finder, for some of the copies.
  GPUSIM_HD void add_exactly(int first, int count, std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    finder.among(first, count, slot, [&](const Crossing& crossing) {
      int shell = maps.shell_at(crossing.distance);
      shell = shell < maps.nearest ? maps.nearest : shell > maps.farthest ? maps.farthest : shell;
      if (shell < maps.first || shell > maps.last) return;
      const std::uint64_t fixed_mass = mass < kLightMass
                                           ? whole_units(mass, Dither(crossing.position))
                                           : static_cast<std::uint64_t>(mass);
      atomic_add(maps.pixels[maps.index(shell, healpix::pixel_of(maps.nside, crossing.position))],
                 fixed_mass);
    });
  }

  /// On a GPU, the quick way with counts in shared memory measured slower than the Finder alone.
  GPUSIM_HD void operator()(std::int64_t slot) const {
#ifdef __CUDA_ARCH__
    add_exactly(0, finder.copy_count, slot);
#else
    const float mass = masses.of(finder.particles, slot);
    if (mass < kLightMass) return add_exactly(0, finder.copy_count, slot);
    const Vec3 from = finder.particles.position(slot);
    const QuickPixels::Drift drift =
        quick.drift(from, finder.displacement_of(finder.particles.velocity(slot)));
    for (int copy = 0; copy < finder.copy_count; ++copy) {
      const Vec3 corner = finder.copies[copy].corner;
      const float start2 = squared_length(multiply_add(1, from, corner));
      if (!quick.may_cross(start2, start2, drift.margin)) continue;
      const std::uint32_t key = quick(drift, in_cone(corner, finder.sweep));
      if (key == QuickPixels::kUnsure) add_exactly(copy, 1, slot);
      if (key < QuickPixels::kUnsure)
        atomic_add(maps.pixels[quick.index_of(key)], static_cast<std::uint64_t>(mass));
    }
#endif
  }
};

}  // namespace

void ConeCrossings::add_to(const ConeMaps& maps) const {
  const Problem& problem = work_->problem;
  for_each(*device_, problem.count, AddToMaps{finder(), maps, problem.masses});
}

}  // namespace gpusim
