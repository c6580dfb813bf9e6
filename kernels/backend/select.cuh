#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"

namespace gpusim {

#ifdef __CUDACC__
inline constexpr int kSelectDepth = 8;

template <class Selection>
__global__ void __launch_bounds__(kForEachThreads)
    select_each_kernel(std::int64_t count, const __grid_constant__ Selection selection,
                       std::uint32_t* kept) {
  __shared__ std::uint32_t of_block, before_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  const unsigned lane = threadIdx.x % kWarpSize;
  const std::int64_t first =
      (std::int64_t{blockIdx.x} * kForEachThreads + threadIdx.x - lane) * kSelectDepth + lane;
  bool keeps[kSelectDepth];
#pragma unroll
  for (int i = 0; i < kSelectDepth; ++i)
    keeps[i] = selection.keeps(min(first + i * kWarpSize, count - 1));
  unsigned lanes[kSelectDepth];
  std::uint32_t place = 0;
#pragma unroll
  for (int i = 0; i < kSelectDepth; ++i) {
    lanes[i] = __ballot_sync(kWholeWarp, keeps[i] && first + i * kWarpSize < count);
    place += __popc(lanes[i]);
  }
  place = __shfl_sync(kWholeWarp, lane == 0 ? atomicAdd(&of_block, place) : 0, 0);
  __syncthreads();
  if (threadIdx.x == 0 && of_block > 0) before_block = atomicAdd(kept, of_block);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kSelectDepth; ++i) {
    if ((lanes[i] >> lane & 1U) != 0)
      selection.store(before_block + place + __popc(lanes[i] & ((1U << lane) - 1)),
                      first + i * kWarpSize);
    place += __popc(lanes[i]);
  }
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
    select_each_kernel<<<blocks_for(count, kSelectDepth * kForEachThreads), kForEachThreads>>>(
        count, selection, kept);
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

}  // namespace gpusim
