#pragma once

#include <algorithm>

#include "kernels/mesh/block_fft.cuh"
#include "kernels/mesh/plane_totals.cuh"
#include "kernels/physics/poisson.hpp"

// The first and the last pass of the fused solvers. Along y they take Hartley's transform, which
// keeps the rows real. Since an influence function is even in ky, rows ky and Side - ky can then be
// the parts of one complex row.

namespace gpusim {

/// A block of a pass over the mesh, which transforms kLines complex lines at once.
template <int Side>
struct PassShape {
  static constexpr int kEach = Side % 3 == 0 ? 24 : 16;
  static constexpr int kTeam = Side / kEach;
  /// Lines side by side fill at least 64 bytes of each row.
  static constexpr int kLines = std::max((Side % 3 == 0 ? 256 : 512) / kTeam, 8);
  static constexpr int kThreads = kLines * kTeam;
  static constexpr int kBlocksPerSm = Side <= 1024 ? 2 : 1;
  static constexpr int kParts = Side / 2 / kLines;  ///< The blocks of a plane.

  /// A row and one cache line. It is a constant, so that addresses take no registers.
  static constexpr int kPitch = Side + kCacheLineWords;

  using Strided = BlockFft<Side, kEach, kLines>;  ///< Neighbouring threads have neighbouring lines.
  static constexpr int kSharedBytes = Strided::kScratchLength * kLines * sizeof(float2);

  static bool fits(const MeshGeometry& mesh, int shared_bytes = kSharedBytes) {
    return mesh.side == Side && mesh.pitch == kPitch &&
           shared_bytes <= device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  }

  __device__ static float2* scratches() {
    extern __shared__ float2 pass_scratches[];
    return pass_scratches;
  }

  __device__ static Strided strided_fft(const float2* twiddles) {
    return {scratches() + threadIdx.x % kLines, twiddles, static_cast<int>(threadIdx.x / kLines)};
  }

  __device__ static float* row(float* words, int x, int y) {
    return words + std::int64_t{x * Side + y} * kPitch;
  }
};

/// Of one part of plane x. A line is a pair of neighbouring columns.
template <int Side>
__device__ void hartley_along_y(float* words, int x, int part, const float2* twiddles,
                                const CellConversion& conversion) {
  using Shape = PassShape<Side>;
  const auto fft = Shape::strided_fft(twiddles);
  auto* column = reinterpret_cast<float2*>(Shape::row(words, x, fft.thread)) +
                 (part * Shape::kLines + threadIdx.x % Shape::kLines);
  constexpr int kStride = Shape::kTeam * Shape::kPitch / 2;

  float2 values[Shape::kEach];
  repeat<Shape::kEach>([&](int n) { values[n] = __ldcg(column + n * kStride); });
  if (conversion.totals != nullptr && conversion.totals[x].carries == 0) {
    std::uint64_t sum = 0;
    repeat<Shape::kEach>([&](int n) {
      const Word even = as_word(values[n].x), odd = as_word(values[n].y);
      sum += std::uint64_t{even} + odd;
      values[n] = {mass_excess(even, conversion.mean), mass_excess(odd, conversion.mean)};
    });
    warp_add(&conversion.totals[x].low_words, sum);
  }
  fft.hartley(values);
  repeat<Shape::kEach>([&](int n) { column[n * kStride] = values[n]; });
}

}  // namespace gpusim
