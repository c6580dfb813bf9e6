#pragma once

#include <memory>

#include "kernels/backend/plane_fft.hpp"
#include "kernels/maps/tile_deposit.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// Turns the fixed-point mass of a field's planes into the density contrast, in place.
void to_contrast(Device& device, const DensityField& field, std::uint64_t total_fixed_mass);

/// The positions whose density is wanted.
struct ShiftedParticles {
  ReadoutSource source;
  float along_z = 0;  ///< Times its velocity, each is moved into redshift space.
  float shift = 0;    ///< In cells, along every axis.

  /// The positions and masses in those slots, numbered from 0, and not yet shifted. In redshift
  /// space their z is written to `moved_z`. The first slot is a multiple of 1,024.
  [[nodiscard]] AnyView view(const Interval& slots, const MeshGeometry& mesh, Word* moved_z) const;
};

/// Transforms the TSC density contrast on a mesh that the memory does not hold. It deposits a slab
/// of planes at a time, and keeps only some rows of each plane's modes. It lists the particles in
/// batches of consecutive slots, of which few reach a slab if they are sorted.
class ModeRows {
 public:
  /// How the mesh is cut.
  struct Cuts {
    int rows = 0;    ///< Of constant ky that are found at a time.
    int planes = 0;  ///< In a slab.

    /// The fewest passes for which two sets of rows and a slab fit `bytes`, if any do.
    static Cuts within(const MeshGeometry& mesh, std::uint64_t bytes);
  };

  struct Arrays {
    float* slab;               ///< Of cuts.planes + 1 planes.
    TileDeposit::Arrays list;  ///< For a batch, as is the next.
    Word* moved_z;
    CarryTable carries;
  };

  static std::int64_t batch_size(std::int64_t count, const MeshGeometry& mesh);

  /// `modes` is one of the arrays that it will fill.
  ModeRows(Device& device, const Problem& problem, const MeshGeometry& mesh, const Cuts& cuts,
           const Arrays& arrays, float* modes);

  /// Writes cuts.rows planes, with x and y swapped. Those beyond the mesh's side mean nothing.
  void find(const ShiftedParticles& particles, int first_row, float* modes) const;

 private:
  void deposit(const ShiftedParticles& particles, const DensityField& field) const;

  Device* device_;
  Problem problem_;
  MeshGeometry mesh_;
  Cuts cuts_;
  Arrays arrays_;
  TileDeposit deposit_;
  std::unique_ptr<PlaneFft> slab_fft_, rows_fft_;
};

}  // namespace gpusim
