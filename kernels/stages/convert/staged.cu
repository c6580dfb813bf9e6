#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/backend/cuda.cuh"
#include "layouts/catalogue.hpp"

namespace gpusim {
namespace {

constexpr int kThreads = 128;
using Quad = Record<4>;

struct Sources {
  const Quad* member[kFieldCount];  ///< Null for a mass that is not given.
};

/// Skips a quad after every eight, so that a warp's strided quads fall in different banks.
__device__ int padded(int quad) { return quad + quad / 8; }

/// Fills one column. A thread loads four particles with one 16-byte access for each field; the
/// block arranges them in shared memory, and stores 16 bytes a thread to consecutive addresses.
template <int Width, int Lanes>
__global__ void __launch_bounds__(kThreads)
    convert_column(Sources sources, std::int64_t quads_of_particles, Quad* column) {
  __shared__ Quad staged[kThreads * Width * 9 / 8];
  const int thread = threadIdx.x;
  const std::int64_t first = std::int64_t{blockIdx.x} * kThreads;

  Quad loaded[Width];
#pragma unroll
  for (int m = 0; m < Width; ++m) {
    const bool exists = sources.member[m] != nullptr && first + thread < quads_of_particles;
    loaded[m] = exists ? sources.member[m][first + thread] : Quad{};
  }

  if constexpr (Lanes >= 4) {
#pragma unroll
    for (int m = 0; m < Width; ++m) {
      staged[padded(word_index(4 * thread, m, Width, Lanes) / 4)] = loaded[m];
    }
  } else {
    Quad arranged[Width];
#pragma unroll
    for (int i = 0; i < 4 * Width; ++i) {
      const int word = word_index(i % 4, i / 4, Width, Lanes);
      arranged[word / 4].word[word % 4] = loaded[i / 4].word[i % 4];
    }
#pragma unroll
    for (int q = 0; q < Width; ++q) staged[padded(thread * Width + q)] = arranged[q];
  }
  __syncthreads();

#pragma unroll
  for (int q = 0; q < Width; ++q) {
    const int quad = q * kThreads + thread;
    if (first * Width + quad < quads_of_particles * Width) {
      column[first * Width + quad] = staged[padded(quad)];
    }
  }
}

template <Layout L, int C = 0>
void convert_columns(const AnyView& arrays, std::int64_t count, const ColumnPointers& pointers,
                     std::int64_t first) {
  if constexpr (C < L::mapping.column_count()) {
    constexpr int kWidth = L::mapping.columns[C].width;
    if (Word* column = pointers.column[C]) {
      Sources sources{};
      for (int m = 0; m < kWidth; ++m) {
        sources.member[m] = reinterpret_cast<Quad*>(arrays[L::mapping.columns[C].fields[m]].first);
      }
      const std::int64_t quads = padded_count(count) / 4;
      convert_column<kWidth, L::mapping.lanes><<<blocks_for(quads, kThreads), kThreads>>>(
          sources, quads, reinterpret_cast<Quad*>(column + first * kWidth));
      check_launch();
    }
    convert_columns<L, C + 1>(arrays, count, pointers, first);
  }
}

class StagedConvert final : public ConvertStage {
 public:
  void run(const ParticleStore& arrays, std::int64_t count, ParticleStore& particles,
           std::int64_t first) override {
    with_layout(particles.mapping(), [&]<Layout L>(L) {
      convert_columns<L>(arrays.view(), count, particles.pointers(), first);
    });
  }
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration staged_registration(
    {.stage = ConvertStage::kKey,
     .name = "staged",
     .description = "arranged in shared memory, so that every load and store is 16 bytes wide",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .cpu_counterpart = "kernel",
     .make = GPUSIM_GPU_STAGE(StagedConvert)});
}  // namespace gpusim
