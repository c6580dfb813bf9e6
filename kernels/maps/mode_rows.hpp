#pragma once

#include <memory>

#include "kernels/backend/plane_fft.hpp"
#include "kernels/particles/readout.hpp"

namespace gpusim {

/// Turns the fixed-point mass of a field's planes into the density contrast, in place.
void to_contrast(Device& device, const DensityField& field, std::uint64_t total_fixed_mass);

/// The positions whose density is wanted.
struct ShiftedParticles {
  ReadoutSource source;
  float along_z = 0;  ///< Times its velocity, each is moved into redshift space.
  float shift = 0;    ///< In cells, along every axis.
};

/// Transforms the TSC density contrast on a mesh that the memory does not hold. It deposits a slab
/// of planes at a time, and keeps only some rows of each plane's modes. It holds nothing for a
/// particle, and counts the slots in 64 bits.
class ModeRows {
 public:
  /// How the mesh is cut.
  struct Cuts {
    int rows = 0;    ///< Of constant ky that are found at a time.
    int planes = 0;  ///< In a slab.

    /// The fewest passes for which two sets of rows and a slab fit `bytes`, if any do.
    static Cuts within(const MeshGeometry& mesh, std::uint64_t bytes);
  };

  /// `slab` holds cuts.planes + 1 planes, and `modes` is one of the arrays that it will fill.
  ModeRows(Device& device, const Problem& problem, const MeshGeometry& mesh, const Cuts& cuts,
           float* slab, const CarryTable& carries, float* modes);

  /// Writes cuts.rows planes, with x and y swapped. Those beyond the mesh's side mean nothing.
  void find(const ShiftedParticles& particles, int first_row, float* modes) const;

 private:
  Device* device_;
  Problem problem_;
  MeshGeometry mesh_;
  Cuts cuts_;
  float* slab_;
  CarryTable carries_;
  std::unique_ptr<PlaneFft> slab_fft_, rows_fft_;
};

}  // namespace gpusim
