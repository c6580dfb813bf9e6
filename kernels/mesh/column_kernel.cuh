#pragma once

#include "kernels/backend/cuda.cuh"
#include "kernels/physics/mesh_geometry.hpp"
#include "kernels/physics/poisson.hpp"

namespace gpusim {

/// Planes of a column that one thread holds in registers.
inline constexpr int kSegmentLength = 32;

__device__ inline void solve_mean_column(float* values, const MeshGeometry& mesh, float* shared) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int threads = blockDim.x * blockDim.y;
  for (int x = thread; x < mesh.side; x += threads) shared[x] = values[mesh.index(x, 0, 0)];
  __syncthreads();
  for (int x = thread; x < mesh.side; x += threads) {
    values[mesh.index(x, 0, 0)] =
        mean_column_potential(shared, mesh.side, x) * plane_normalisation(mesh.side);
    values[mesh.index(x, 0, 1)] = 0;
  }
}

/// Solves every column with one read and one write. Real and imaginary parts are columns of their
/// own. Thread (c, s) holds segment s of column c; the segments exchange only their decaying sums.
/// Block 0 does the mean column. Shared memory: two floats a thread, and at least `side` floats.
__global__ void __launch_bounds__(1024)
    solve_columns(float* values, MeshGeometry mesh, const float* eigenvalues) {
  extern __shared__ float shared[];
  if (blockIdx.x == 0) return solve_mean_column(values, mesh, shared);

  const int segments = blockDim.y;
  const int segment = threadIdx.y;
  const int last_length = mesh.side - (segments - 1) * kSegmentLength;
  const int column = (blockIdx.x - 1) * blockDim.x + threadIdx.x;
  const int kz = column % mesh.pitch / 2;
  const bool is_mode = column >= 2 && column < mesh.plane_words() && kz <= mesh.side / 2;
  const int length = !is_mode ? 0 : segment == segments - 1 ? last_length : kSegmentLength;
  float* cursor = values + mesh.index(segment * kSegmentLength, 0, column);

  float value[kSegmentLength];
#pragma unroll
  for (int i = 0; i < kSegmentLength; ++i, cursor += mesh.plane_words()) {
    value[i] = i < length ? *cursor : 0;
  }
  // Hides where the cursor has been, or the compiler keeps all those addresses for the stores.
  asm volatile("" : "+l"(cursor));

  const float decay =
      is_mode ? column_decay(eigenvalues[column / mesh.pitch] + eigenvalues[kz]) : 0;
  float rise = 0;
  float fall = 0;
#pragma unroll
  for (int i = 0; i < kSegmentLength; ++i) {
    if (i < length) rise = decaying_sum(decay, rise, value[i]);
    fall = decaying_sum(decay, fall, value[kSegmentLength - 1 - i]);
  }
  auto* sums = reinterpret_cast<float2*>(shared) + threadIdx.x;
  sums[segment * blockDim.x] = {rise, fall};
  const auto full_decay = static_cast<float>(integer_power(decay, kSegmentLength));
  const auto last_decay = static_cast<float>(integer_power(decay, last_length));
  const float gain = periodic_gain(decay, mesh.side);
  __syncthreads();

  // Once round the period: upward to this segment's start, and downward to its end.
  rise = 0;
  fall = 0;
  for (int n = 0, up = segment, down = segment; n < segments; ++n) {
    rise =
        decaying_sum(up == segments - 1 ? last_decay : full_decay, rise, sums[up * blockDim.x].x);
    fall = decaying_sum(down == segments - 1 ? last_decay : full_decay, fall,
                        sums[down * blockDim.x].y);
    up = up == segments - 1 ? 0 : up + 1;
    down = down == 0 ? segments - 1 : down - 1;
  }

  rise *= gain;
#pragma unroll
  for (int i = 0; i < kSegmentLength; ++i) {
    if (i < length) value[i] = rise = decaying_sum(decay, rise, value[i]);
  }
  float potential = potential_from_sums(decay, rise, fall * gain);
  const float scale = plane_normalisation(mesh.side);
#pragma unroll
  for (int i = kSegmentLength - 1; i >= 0; --i) {
    cursor -= mesh.plane_words();
    if (i < length) {
      potential = potential_before(decay, potential, value[i]);
      __stwb(cursor, potential * scale);
    }
  }
}

}  // namespace gpusim
