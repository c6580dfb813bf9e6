#pragma once

#include <cstdint>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/density_field.hpp"

// Between the caller's cubes of floats, which have no padding, and meshes.

namespace gpusim::adjoint {

/// Of the magnitudes; not finite if a value is not.
float largest_value(const FoldScratch& fold_scratch, const float* cube, std::int64_t count);

std::uint64_t hash_values(const FoldScratch& fold_scratch, const float* cube, std::int64_t count);

void copy_to_mesh(Device& device, const float* cube, double factor, const MeshGeometry& mesh,
                  float* words);

/// Takes `factor` times a mesh, in the place of its values or added to them.
struct CubeSink {
  float* values;
  double factor = 1;
  bool adds = false;
};

void copy_from_mesh(Device& device, const MeshGeometry& mesh, const float* words,
                    const CubeSink& cube);

/// Writes the density over its `mean`, less one, into rows that start `pitch` words apart.
void write_contrast(Device& device, const DensityField& density, float mean, int pitch,
                    float* words);

}  // namespace gpusim::adjoint
