#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"

namespace gpusim {

#ifdef __CUDACC__
inline constexpr int kSelectDepth = 8;
inline constexpr int kSelectSpan = kSelectDepth * kForEachThreads;

/// The indices that a warp looks at, kSelectDepth for each lane, and which of them are kept.
class WarpSelection {
 public:
  /// `of_block` is in shared memory, and ends as the number that the block keeps.
  template <class Selection>
  __device__ WarpSelection(std::int64_t count, const Selection& selection,
                           std::uint32_t& of_block) {
    if (threadIdx.x == 0) of_block = 0;
    __syncthreads();
    const std::int64_t first = block_start() + offset(0);
    bool keeps[kSelectDepth];
#pragma unroll
    for (int i = 0; i < kSelectDepth; ++i)
      keeps[i] = selection.keeps(min(first + i * kWarpSize, count - 1));
    std::uint32_t kept = 0;
#pragma unroll
    for (int i = 0; i < kSelectDepth; ++i) {
      lanes_[i] = __ballot_sync(kWholeWarp, keeps[i] && first + i * kWarpSize < count);
      kept += __popc(lanes_[i]);
    }
    place_ = __shfl_sync(kWholeWarp, lane() == 0 ? atomicAdd(&of_block, kept) : 0, 0);
    __syncthreads();
  }

  __device__ static std::int64_t block_start() { return std::int64_t{blockIdx.x} * kSelectSpan; }

  /// Calls use(place among the block's, index from its start) for those that this lane keeps.
  template <class Use>
  __device__ void for_each(Use use) const {
    std::uint32_t place = place_;
#pragma unroll
    for (int i = 0; i < kSelectDepth; ++i) {
      if ((lanes_[i] >> lane() & 1U) != 0)
        use(place + __popc(lanes_[i] & ((1U << lane()) - 1)), offset(i));
      place += __popc(lanes_[i]);
    }
  }

 private:
  __device__ static unsigned lane() { return threadIdx.x % kWarpSize; }
  __device__ static unsigned offset(int turn) {
    return (threadIdx.x - lane()) * kSelectDepth + turn * kWarpSize + lane();
  }

  unsigned lanes_[kSelectDepth];
  std::uint32_t place_;
};

/// Calls use(place among the block's, index) for all that the block keeps, in whole warps.
/// first(their number) is called by one thread before that.
template <class Selection, class First, class Use>
__device__ void for_kept_of_block(std::int64_t count, const Selection& selection, First first,
                                  Use use) {
  __shared__ std::uint32_t of_block;
  __shared__ std::uint16_t offsets[kSelectSpan];
  WarpSelection(count, selection, of_block).for_each([&](std::uint32_t place, unsigned offset) {
    offsets[place] = static_cast<std::uint16_t>(offset);
  });
  if (of_block == 0) return;
  if (threadIdx.x == 0) first(of_block);
  __syncthreads();
#pragma unroll 1
  for (std::uint32_t place = threadIdx.x; place < of_block; place += kForEachThreads)
    use(place, WarpSelection::block_start() + offsets[place]);
}

template <class Selection>
__global__ void __launch_bounds__(kForEachThreads)
    select_each_kernel(std::int64_t count, const __grid_constant__ Selection selection,
                       std::uint32_t* kept) {
  __shared__ std::uint32_t before;
  for_kept_of_block(
      count, selection, [&](std::uint32_t of_block) { before = atomicAdd(kept, of_block); },
      [&](std::uint32_t place, std::int64_t index) { selection.store(before + place, index); });
}

template <class Functor>
__global__ void __launch_bounds__(kForEachThreads)
    for_each_kept_kernel(std::int64_t count, const __grid_constant__ Functor functor) {
  for_kept_of_block(
      count, functor, [](std::uint32_t /*of_block*/) {},
      [&](std::uint32_t /*place*/, std::int64_t index) { functor(index); });
}
#endif

/// Calls selection.store(place, index) for each index below `count` that selection.keeps(index).
/// The places count up from 0, in no fixed order, and their number is left in `*kept`.
template <class Selection>
void select_each(Device& device, std::int64_t count, const Selection& selection,
                 std::uint32_t* kept) {
  device.clear(kept, sizeof *kept);
  if (count == 0) return;
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    select_each_kernel<<<blocks_for(count, kSelectSpan), kForEachThreads>>>(count, selection, kept);
    return check_launch();
  }
#endif
  constexpr std::int64_t kSpan = 1024;
#pragma omp parallel for schedule(static) firstprivate(selection) if (count > 4096)
  for (std::int64_t first = 0; first < count; first += kSpan) {
    std::int64_t chosen[kSpan];
    std::uint32_t found = 0;
    for (std::int64_t index = first; index < std::min(first + kSpan, count); ++index) {
      chosen[found] = index;
      found += selection.keeps(index) ? 1 : 0;
    }
    const std::uint32_t place = atomic_add(*kept, found);
    for (std::uint32_t i = 0; i < found; ++i) selection.store(place + i, chosen[i]);
  }
}

/// Calls functor(index) for each index below `count` that functor.keeps(index). On a GPU, no lane
/// idles for one that is not kept.
template <class Functor>
void for_each_kept([[maybe_unused]] Device& device, std::int64_t count, const Functor& functor) {
  if (count == 0) return;
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    for_each_kept_kernel<<<blocks_for(count, kSelectSpan), kForEachThreads>>>(count, functor);
    return check_launch();
  }
#endif
  for_each_on_cpu(count, [functor](std::int64_t index) {
    if (functor.keeps(index)) functor(index);
  });
}

}  // namespace gpusim
