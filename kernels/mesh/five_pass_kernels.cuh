#pragma once

#include "kernels/backend/plane_fft.hpp"
#include "kernels/mesh/along_y.cuh"
#include "kernels/mesh/whole_transform.cuh"

// A spectral solve in five passes: along y and z, along x and back, and back along z and y.
//
// After the pass along z, row ky has the complex modes from kz = 0 of the row that it makes with
// row Side - ky, and that one has those from kz = Side / 2. The lone rows 0 and Side / 2 are real.
// Each keeps its modes from kz = 0 to Side / 2, the last in its padding.

namespace gpusim {

/// A team's two rows of plane x. The first team of all takes the lone rows.
template <int Side>
class RowPair {
  using Shape = PassShape<Side>;
  static constexpr int kEach = Shape::kEach, kHalf = kEach / 2, kTeam = Shape::kTeam;

 public:
  __device__ RowPair(float* words, int x, int part, const float2* twiddles)
      : part_(part),
        ky_(part * Shape::kLines + threadIdx.x / kTeam),
        fft_{Shape::scratches() + threadIdx.x / kTeam * Fft::kScratchLength, twiddles,
             static_cast<int>(threadIdx.x % kTeam)},
        rows_{Shape::row(words, x, ky_), Shape::row(words, x, ky_ == 0 ? Side / 2 : Side - ky_)} {}

  __device__ void forward() const {
    float2 values[kEach];
    repeat<kEach>([&](int n) { values[n] = {__ldcg(cell(0, n)), __ldcg(cell(1, n))}; });
    fft_.forward(values);
    if (ky_ != 0) repeat<kEach>([&](int n) { *mode(n / kHalf, place(n % kHalf)) = values[n]; });
    if (part_ != 0) return;
    fft_.with_mirrored(values, [&](int n, float2 mirrored) {
      if (ky_ != 0 || n > kHalf || place(n) > Side / 2) return;
      const float2 own = values[n];
      *mode(0, place(n)) = {0.5F * (own.x + mirrored.x), 0.5F * (own.y - mirrored.y)};
      *mode(1, place(n)) = {0.5F * (own.y + mirrored.y), 0.5F * (mirrored.x - own.x)};
    });
  }

  __device__ void inverse() const {
    float2 values[kEach];
    if (ky_ != 0) {
      repeat<kEach>([&](int n) { values[n] = __ldcg(mode(n / kHalf, place(n % kHalf))); });
    } else {
      repeat<kEach>([&](int n) {
        const int kz = n < kHalf ? place(n) : Side - place(n);
        const float2 a = __ldcg(mode(0, kz)), b = __ldcg(mode(1, kz));
        values[n] = n < kHalf ? float2{a.x - b.y, b.x + a.y} : float2{a.x + b.y, b.x - a.y};
      });
    }
    fft_.inverse(values);
    repeat<kEach>([&](int n) { *cell(0, n) = values[n].x, *cell(1, n) = values[n].y; });
  }

 private:
  using Fft = BlockFft<Side, kEach, 1>;

  [[nodiscard]] __device__ int place(int n) const { return fft_.thread + n * kTeam; }
  [[nodiscard]] __device__ float* cell(int row, int n) const { return rows_[row] + place(n); }
  [[nodiscard]] __device__ float2* mode(int row, int index) const {
    return reinterpret_cast<float2*>(rows_[row]) + index;
  }

  int part_, ky_;
  Fft fft_;
  float* rows_[2];
};

/// Both passes within the planes. The second follows `lag` planes behind the first, and so finds
/// its plane in the L2 cache. It waits until `done` has counted the first's blocks there, which
/// have lower indices and so have started. Both load past the L1 cache, which may be stale.
template <int Side, FftWay kWay>
__global__ void __launch_bounds__(PassShape<Side>::kThreads, PassShape<Side>::kBlocksPerSm)
    transform_planes(float* words, const float2* __restrict__ twiddles, CellConversion conversion,
                     int lag, int* done) {
  constexpr int kParts = PassShape<Side>::kParts;
  const bool is_second = blockIdx.x / kParts % 2 == 1;
  const int part = blockIdx.x % kParts;
  const int x = blockIdx.x / (2 * kParts) - (is_second ? lag : 0);
  if (x < 0 || x >= Side) return;

  if (is_second) {
    if (threadIdx.x == 0) {
      while (*static_cast<volatile int*>(done + x) < kParts) __nanosleep(100);
      __threadfence();
    }
    __syncthreads();
  }
  if (is_second == (kWay == FftWay::inverse)) {
    hartley_along_y<Side>(words, x, part, twiddles,
                          kWay == FftWay::forward ? conversion : CellConversion{});
  } else {
    const RowPair<Side> rows(words, x, part, twiddles);
    kWay == FftWay::forward ? rows.forward() : rows.inverse();
  }
  if (!is_second) {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(done + x, 1);
    }
  }
}

/// A thread's share of the modes of one ky and kz. The last block has the lone rows' padding.
template <int Side>
class ModeColumn {
  using Shape = PassShape<Side>;

 public:
  static constexpr int kBlocks = Side * Shape::kParts + 1;
  /// The transform's scratch, and then the influence function of the block's columns.
  static constexpr int kSharedBytes =
      Shape::kSharedBytes + (Side / 2 + 1) * Shape::kLines * sizeof(float);

  __device__ ModeColumn(float* words, const float2* twiddles) : fft(Shape::strided_fft(twiddles)) {
    const int line = threadIdx.x % Shape::kLines;
    const bool is_padding = blockIdx.x == kBlocks - 1;
    const int y = is_padding ? line % 2 * (Side / 2) : blockIdx.x / Shape::kParts;
    const int index =
        is_padding ? Side / 2 + line / 2 : blockIdx.x % Shape::kParts * Shape::kLines + line;
    ky = min(y, Side - y);
    kz = y > Side / 2 ? Side / 2 - index : min(index, Side / 2);
    first_ = reinterpret_cast<float2*>(Shape::row(words, fft.thread, y)) + index;
  }

  /// Brings another block's modes into the L2 cache.
  __device__ static void prefetch(float* words, unsigned block) {
    if (block >= kBlocks - 1) return;
    for (int x = threadIdx.x; x < Side; x += Shape::kThreads) {
      const float* first =
          Shape::row(words, x, block / Shape::kParts) + block % Shape::kParts * 2 * Shape::kLines;
      asm volatile("prefetch.global.L2 [%0];" ::"l"(first));
    }
  }

  __device__ void load(float2* values) const {
    repeat<Shape::kEach>([&](int n) { values[n] = __ldcg(first_ + n * kStride); });
  }

  __device__ void store(const float2* values) {
    // Hides the address, or the compiler keeps all those of the loads.
    asm volatile("" : "+l"(first_));
    repeat<Shape::kEach>([&](int n) { __stwb(first_ + n * kStride, values[n]); });
  }

  [[nodiscard]] __device__ Int3 wave_numbers(int n) const {
    const int kx = fft.thread + n * Shape::kTeam;
    return {n < Shape::kEach / 2 ? kx : Side - kx, ky, kz};
  }

  typename Shape::Strided fft;
  int ky, kz;

 private:
  static constexpr std::int64_t kStride = std::int64_t{Shape::kTeam} * Side * Shape::kPitch / 2;

  float2* first_;
};

template <int Side, class Influence>
__global__ void __launch_bounds__(PassShape<Side>::kThreads, PassShape<Side>::kBlocksPerSm)
    convolve_along_x(float* words, const float2* twiddles, Influence influence, unsigned ahead) {
  using Shape = PassShape<Side>;
  ModeColumn<Side> column(words, twiddles);
  float2 values[Shape::kEach];
  column.load(values);
  ModeColumn<Side>::prefetch(words, blockIdx.x + ahead);
  // While the loads are in flight, each factor is found once for both signs of kx.
  float* factors = reinterpret_cast<float*>(Shape::scratches()) +
                   Shape::kSharedBytes / sizeof(float) + threadIdx.x % Shape::kLines;
#pragma unroll 2
  for (int kx = column.fft.thread; kx <= Side / 2; kx += Shape::kTeam)
    factors[kx * Shape::kLines] = influence(Int3{kx, column.ky, column.kz});
  column.fft.forward(values);
  repeat<Shape::kEach>([&](int n) {
    const float factor = factors[column.wave_numbers(n).x * Shape::kLines];
    values[n] = {factor * values[n].x, factor * values[n].y};
  });
  // Hides the thread, or the compiler spills the first transform's twiddles for the second.
  asm volatile("" : "+r"(column.fft.thread));
  column.fft.inverse(values);
  column.store(values);
}

/// Adds lattice_power() of all modes to `total`, and leaves the mesh as it is.
template <int Side>
__global__ void __launch_bounds__(PassShape<Side>::kThreads, PassShape<Side>::kBlocksPerSm)
    sum_power_along_x(float* words, const float2* __restrict__ twiddles, int nyquist, float scale,
                      std::uint64_t* total) {
  const ModeColumn<Side> column(words, twiddles);
  if (!__syncthreads_or(column.ky * column.ky + column.kz * column.kz < nyquist * nyquist)) return;
  float2 values[PassShape<Side>::kEach];
  column.load(values);
  column.fft.forward(values);
  const float copies = column.ky == 0 && column.kz > 0 ? 2 : 1;
  std::uint64_t sum = 0;
  repeat<PassShape<Side>::kEach>([&](int n) {
    sum += lattice_power(column.wave_numbers(n), nyquist, scale * values[n].x, scale * values[n].y,
                         copies);
  });
  warp_add(total, sum);
}

}  // namespace gpusim
