#pragma once

#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/exact/exact_forces.hpp"

namespace gpusim {

/// The particles by slot, as the exact sums see them.
struct ExactSources {
  AnyView particles;
  MassSource masses;
  double mass_per_unit;
  Softening softening;

  ExactSources(const ParticleStore& store, const Problem& whole)
      : particles(store.view()),
        masses(whole.masses),
        mass_per_unit(whole.pair_mass_per_unit()),
        softening(whole.softening) {
    softening.global_indices = store.global_indices();
  }

  [[nodiscard]] GPUSIM_HD double mass(std::int64_t slot) const {
    return mass_per_unit * masses.of(particles, slot);
  }
  [[nodiscard]] GPUSIM_HD double softening_radius(std::int64_t slot) const {
    return softening.softening_radius(softening.is_mixed() ? particles[Field::row][slot] : 0);
  }
};

/// The softened force of a unit mass, over the distance. It is finite at a distance of zero.
template <bool kIsPlummer>
GPUSIM_HD double exact_pair(double r2, double radius) {
  const double squared = r2 + (kIsPlummer ? radius * radius : 1e-100);
#ifdef __CUDA_ARCH__
  const double inverse = rsqrt(squared);
#else
  const double inverse = 1 / sqrt(squared);
#endif
  double share = 1;  // Of the mass, within the distance.
  if (!kIsPlummer && r2 < radius * radius) {
    const double u = squared * inverse / radius, cube = u * u * u;
    share = u < 0.5 ? cube * (32.0 / 3 + u * u * (32 * u - 38.4))
                    : cube * (64.0 / 3 + u * (u * (38.4 - 32.0 / 3 * u) - 48)) - 1.0 / 15;
  }
  return share * inverse * inverse * inverse;
}

/// for_each leaves a CPU's threads idle on so few items, however long each is.
template <class Functor>
void for_each_long_task(Device& device, std::int64_t count, const Functor& functor) {
  if (device.kind() == DeviceKind::gpu) return for_each(device, count, functor);
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t index = 0; index < count; ++index) functor(index);
}

}  // namespace gpusim
