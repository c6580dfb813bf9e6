#pragma once

#include <cuda_pipeline.h>

#include "kernels/particles/tiled_block.cuh"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// How many words of a mesh's row one aligned copy can take.
__device__ inline int copy_words(const MeshGeometry& mesh) {
  return mesh.side % 4 == 0 && mesh.pitch % 4 == 0 ? 4 : 2;
}

/// A thread keeps its place in a plane, and goes along x. Where a plane has fewer pieces than the
/// block has threads, teams of them take the planes in turn.
template <int Words, class W>
__device__ void copy_pieces(const W& window, const LinearPotential& potential, float* cells) {
  const Int3 size = window.size();
  const int pieces = size.y * size.z / Words;
  const SmallDivisor by_row(size.z), by_plane(max(pieces, 1));
  const int teams = max(by_plane.divide(blockDim.x), 1);
  for (int turn = threadIdx.x; turn < teams * pieces; turn += blockDim.x) {
    const int team = by_plane.divide(turn), word = Words * (turn - team * pieces);
    const int j = by_row.divide(word), k = word - j * size.z;
    const MeshLine line(potential.words, potential.mesh, window.node(0, j, k));
    float* first = cells + window.offset(0, j, k);
#pragma unroll 4
    for (int i = team; i < size.x; i += teams)
      __pipeline_memcpy_async(first + window.offset(i, 0, 0), &line[i], Words * sizeof(float));
  }
}

/// Of the potential in a window whose rows are aligned to copy_words(), into shared memory.
template <class W>
__device__ void start_window_copy(const W& window, const LinearPotential& potential, float* cells) {
  copy_words(potential.mesh) == 4 ? copy_pieces<4>(window, potential, cells)
                                  : copy_pieces<2>(window, potential, cells);
  __pipeline_commit();
}

__device__ inline void finish_window_copy() {
  __pipeline_wait_prior(0);
  __syncthreads();
}

}  // namespace gpusim
