#pragma once

#include <climits>

#include "kernels/backend/cuda.cuh"
#include "kernels/particles/window.hpp"

namespace gpusim {

__device__ inline int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = min(value, __shfl_xor_sync(kWholeWarp, value, distance));
  }
  return value;
#endif
}

/// Joins the boxes that a block's threads found, and stores the result. The whole block must call
/// it, with finders that share an anchor.
template <int Order>
__device__ void store_block_box(const BoxFinder& finder, const MeshGeometry& mesh, CellBox& box) {
  // The lows, then the negated highs, so that one minimum serves both.
  __shared__ int of_warp[6][kWarpSize];
  const int warp = threadIdx.x / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const int low = warp_min(finder.low<Order>(axis, mesh));
    const int negated_high = warp_min(-finder.high<Order>(axis, mesh));
    if (lane == 0) {
      of_warp[axis][warp] = low;
      of_warp[3 + axis][warp] = negated_high;
    }
  }
  __syncthreads();
  if (warp != 0) return;
  int least[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    least[i] = warp_min(lane < blockDim.x / kWarpSize ? of_warp[i][lane] : INT_MAX);
  }
  if (lane == 0) {
    box = box_between({least[0], least[1], least[2]}, {-least[3], -least[4], -least[5]}, mesh);
  }
}

}  // namespace gpusim
