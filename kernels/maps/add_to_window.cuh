#pragma once

#include "kernels/particles/density_field.hpp"

namespace gpusim {

/// Adds a TSC cloud whose mass is not wide to a window that one block or one thread has to itself.
/// cell(i, j, k) is the word of a node of the cloud. Carries go to the field's table.
template <class Cell>
GPUSIM_HD void add_to_window(const Vec3& position, const Cloud<3>& cloud, float mass,
                             const DensityField& field, Cell cell) {
  std::uint32_t overflowed = 0;  // A bit for each node.
  const auto add = [&](int i, int j, int k, Word share) {
#ifdef __CUDA_ARCH__
    const Word before = atomicAdd(&cell(i, j, k), share);
#else
    const Word before = cell(i, j, k);
    cell(i, j, k) += share;
#endif
    if (before > ~share) overflowed |= 1U << ((i * 3 + j) * 3 + k);
  };
  mass < kLightMass ? share_light_mass(cloud, mass, Dither(position), add)
                    : share_mass(cloud, mass, add);
  const MeshGeometry& mesh = field.mesh;
  for (int node = 0; overflowed != 0; ++node, overflowed >>= 1U) {
    if ((overflowed & 1U) == 0) continue;
    field.carries.add(mesh.wrap(cloud.x.first + node / 9), mesh.wrap(cloud.y.first + node / 3 % 3),
                      mesh.wrap(cloud.z.first + node % 3), 1);
  }
}

}  // namespace gpusim
