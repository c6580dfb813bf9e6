#pragma once

#include <cstdint>

#include "kernels/backend/scan.hpp"
#include "kernels/backend/scratch.hpp"
#include "kernels/particles/density_field.hpp"
#include "kernels/particles/particle_store.hpp"

namespace gpusim {

/// Puts mass on a mesh other than gravity's. It lists the particles by tile for itself, so it does
/// not matter how they lie in memory.
class TileDeposit {
 public:
  static constexpr int kOrder = 3;  ///< TSC.

  struct Arrays {
    std::uint32_t* slots;   ///< Tile after tile.
    std::uint32_t* starts;  ///< Of each tile in `slots`, and then the count.

    Arrays(Scratch& scratch, std::int64_t count, const MeshGeometry& mesh);
  };

  TileDeposit(Device& device, const MeshGeometry& mesh, const Arrays& arrays);

  void list_by_tile(const AnyView& particles, std::int64_t count) const;
  void list_by_tile(const ParticleStore& particles) const {
    list_by_tile(particles.view(), particles.count());
  }

  /// Adds the listed particles to a field that records carries, each moved by `shift` cells, from
  /// 0 to 1/2, along every axis.
  void deposit(const AnyView& view, std::int64_t count, MassSource masses, float shift,
               const DensityField& field) const;
  void deposit(const ParticleStore& particles, MassSource masses, float shift,
               const DensityField& field) const {
    deposit(particles.view(), particles.count(), masses, shift, field);
  }

 private:
  Device* device_;
  MeshGeometry mesh_;
  Arrays arrays_;
  Scan scan_;
};

}  // namespace gpusim
