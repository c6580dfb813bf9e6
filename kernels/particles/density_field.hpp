#pragma once

#include <cstdint>

#include "kernels/particles/carry_table.hpp"
#include "kernels/physics/light_shares.hpp"

namespace gpusim {

/// The fixed-point mass on the mesh: a 32-bit word for each cell, and a table of carries.
struct DensityField {
  MeshGeometry mesh;
  std::uint32_t* words = nullptr;  ///< Linear memory; unused where there is a surface.
  std::uint64_t surface = 0;       ///< The cudaSurfaceObject_t of a cudaArray, or zero.
  CarryTable carries;

  /// Only linear memory can: a surface reduction does not return what the cell held.
  [[nodiscard]] GPUSIM_HD bool records_carries() const {
    return surface == 0 && carries.entries != nullptr;
  }

#ifdef __CUDACC__
  /// CUDA C++ has no atomic for surfaces, but PTX has. Its first coordinate is in bytes.
  __device__ void add_to_surface(int x, int y, int z, std::uint32_t fixed_mass) const {
    asm volatile("sured.b.add.3d.u32.trap [%0, {%1, %2, %3, %3}], %4;" ::"l"(surface), "r"(z * 4),
                 "r"(y), "r"(mesh.plane(x)), "r"(fixed_mass));
  }
#endif

  /// Atomic.
  GPUSIM_HD void add(int x, int y, int z, std::uint32_t fixed_mass) const {
#ifdef __CUDA_ARCH__
    if (surface != 0) return add_to_surface(x, y, z, fixed_mass);
#endif
    std::uint32_t& word = words[mesh.index(x, y, z)];
    if (carries.entries == nullptr) {
      atomic_add_blindly(word, fixed_mass);
    } else if (atomic_add(word, fixed_mass) > ~fixed_mass) {
      carries.add(x, y, z, 1);
    }
  }

  GPUSIM_HD void add(int x, int y, int z, std::uint64_t fixed_mass) const {
    add(x, y, z, static_cast<std::uint32_t>(fixed_mass));
    if (fixed_mass >> 32U != 0 && records_carries()) carries.add(x, y, z, fixed_mass >> 32U);
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t low_word(int x, int y, int z) const {
#ifdef __CUDA_ARCH__
    if (surface != 0) return surf3Dread<std::uint32_t>(surface, z * 4, y, mesh.plane(x));
#endif
    return words[mesh.index(x, y, z)];
  }

  [[nodiscard]] GPUSIM_HD std::uint64_t high_word(int x, int y, int z) const {
    return carries.entries == nullptr ? 0 : carries.at(x, y, z);
  }
};

/// Adds a particle of any mass to the mesh, with an atomic for each node. It is out of line, so
/// that it is compiled once for all layouts, and stays out of a tiled loop.
template <int Order, class Position>
GPUSIM_HD_OUTLINE void deposit_any_particle(Position position, float mass,
                                            const DensityField& shared) {
  const DensityField field = shared;
  const Cloud<Order> cloud(position, field.mesh);
  const WrappedNodes<Order> nodes(cloud.first(), 0, field.mesh);
  const auto add = [&](int i, int j, int k, auto share) {
    field.add(nodes.x[i], nodes.y[j], nodes.z[k], share);
  };
  if (mass < kLightMass) return share_light_mass(cloud, mass, Dither(in_floats(position)), add);
  share_mass(cloud, double{mass}, add);
}

}  // namespace gpusim
