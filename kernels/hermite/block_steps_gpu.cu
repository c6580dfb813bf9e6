#include <algorithm>
#include <limits>
#include <stdexcept>

#include "kernels/hermite/block_steps.hpp"
#include "kernels/hermite/scheme.hpp"

#ifdef __CUDACC__
#include <cooperative_groups.h>

#include "kernels/backend/cuda.cuh"
#endif

// A block of stars is cut into groups, and its sources into slices. A thread block sums one slice
// for one group at a time, so that even two stars keep the whole GPU busy.

namespace gpusim::hermite {
namespace {

/// An H100's multiprocessors. It is the same on every GPU, since the sums' order depends on it.
constexpr int kMostSlices = 132;

/// For how many stars and slices there are partial sums.
std::int64_t partial_count(std::int64_t count) {
  return std::max(count, std::min<std::int64_t>(count * kMostSlices, 1 << 19));
}

#ifdef __CUDACC__
constexpr int kThreads = 256;
constexpr Ticks kNever = std::numeric_limits<Ticks>::max();

struct Shared {
  std::uint32_t* block;
  double* partial_sums;  ///< By place in the block, slice and Sum.
  std::int64_t partial_count;
  BlockStepsOnGpu::Board* board;
};

__device__ std::int64_t thread_in_grid() { return blockIdx.x * kThreads + threadIdx.x; }

/// The whole warp must call it.
__device__ void lower_to(Ticks& least, Ticks own) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
    own = min(own, __shfl_xor_sync(kWholeWarp, own, distance));
  if (threadIdx.x % kWarpSize == 0 && own != kNever)
    atomicMin(reinterpret_cast<long long*>(&least), own);
}

/// Lists the block and predicts. Returns the earliest end of the other steps that it saw.
__device__ Ticks gather_block(const Task& task, Ticks now, std::uint32_t* block,
                              std::uint32_t& size) {
  const Stars& stars = task.stars;
  Ticks next = kNever;
  for (std::int64_t star = thread_in_grid(); star < stars.count; star += gridDim.x * kThreads) {
    const Ticks began = stars.began[star], end = stars.ends[star];
    const bool is_active = task.pass != Pass::steps || end == now;
    if (is_active) {
      block[atomicAdd(&size, 1)] = star;
    } else {
      next = min(next, end);
    }
    if (is_active || star < stars.massive)
      predict(stars, star, static_cast<double>(now - began) * task.tick);
  }
  return next;
}

/// Slices of about 500 sources, or of as few as 32 where those would leave multiprocessors idle.
__device__ int slice_count(const Stars& stars, const Shared& shared, int size) {
  const int sources = static_cast<int>(stars.massive);
  const int wanted = max(sources / 496, 2 * kMostSlices / ((size + 31) / 32));
  const int most = min(kMostSlices, static_cast<int>(shared.partial_count) / size);
  return max(1, min(min(wanted, most), (sources + 31) / 32));
}

__device__ void sum_slices(const Stars& stars, const Shared& shared, int size, int slices) {
  __shared__ union {
    Source sources[kThreads];
    double sums[kSums][kThreads];
  } tile;
  const int width = size > 16 ? 32 : size > 8 ? 16 : 8;  // Of a group.
  const int lanes = kThreads / width;                    // The threads that share a star.
  const int member = threadIdx.x % width, lane = threadIdx.x / width;
  const int jobs = (size + width - 1) / width * slices;
  const int slice_size = (static_cast<int>(stars.massive) + slices - 1) / slices;
  for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
    const int first_place = job / slices * width, slice = job % slices;
    const int star = shared.block[min(first_place + member, size - 1)];
    const Source target = stars.source(star);
    const int end = min((slice + 1) * slice_size, static_cast<int>(stars.massive));
    double sums[kSums] = {};
    for (int first = slice * slice_size; first < end; first += kThreads) {
      const int count = min(kThreads, end - first);
      if (threadIdx.x < count) tile.sources[threadIdx.x] = stars.source(first + threadIdx.x);
      __syncthreads();
#pragma unroll 1
      for (int i = lane; i < count; i += lanes)
        add_pair<1>(target, tile.sources[i], first + i != star, stars.softening2, sums);
      __syncthreads();
    }
#pragma unroll
    for (int sum = 0; sum < kSums; ++sum) tile.sums[sum][threadIdx.x] = sums[sum];
    __syncthreads();
    const std::int64_t place = first_place + member;
    for (int sum = lane; sum < kSums && place < size; sum += lanes) {
      double total = 0;
#pragma unroll 8
      for (int other = 0; other < lanes; ++other) total += tile.sums[sum][other * width + member];
      shared.partial_sums[(place * slices + slice) * kSums + sum] = total;
    }
    __syncthreads();
  }
}

/// Returns the earliest end of the steps that this thread began.
__device__ __noinline__ Ticks finish_block(const Task& task, const Shared& shared, Ticks now,
                                           int size, int slices) {
  constexpr int kTeam = 8;  // The threads that add up a star's slices.
  const int lane = threadIdx.x % kTeam;
  const unsigned team = ((1U << kTeam) - 1) << (threadIdx.x % kWarpSize - lane);
  Ticks next = kNever;
  for (std::int64_t place = thread_in_grid() / kTeam; place < size;
       place += gridDim.x * (kThreads / kTeam)) {
    const std::uint32_t star = shared.block[place];
    double sums[kSums] = {};
#pragma unroll 4
    for (int slice = lane; slice < slices; slice += kTeam) {
#pragma unroll
      for (int sum = 0; sum < kSums; ++sum)
        sums[sum] += shared.partial_sums[(place * slices + slice) * kSums + sum];
    }
    for (int distance = kTeam / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (double& sum : sums) sum += __shfl_xor_sync(team, sum, distance);
    }
    if (lane == 0) next = min(next, finish(task, star, now, sums));
  }
  return next;
}

__global__ void __launch_bounds__(kThreads, 2)
    block_steps_kernel(const __grid_constant__ Task task, const __grid_constant__ Shared shared) {
  const auto grid = cooperative_groups::this_grid();
  BlockStepsOnGpu::Board& board = *shared.board;
  Progress progress{.next = task.first};
  for (int turn = 0; progress.goes_on(task); turn = (turn + 1) % 3) {
    const Ticks now = progress.now = progress.next;
    if (thread_in_grid() == 0) {
      board.next[(turn + 1) % 3] = kNever;
      board.block_size[(turn + 1) % 3] = 0;
    }
    lower_to(board.next[turn], gather_block(task, now, shared.block, board.block_size[turn]));
    grid.sync();
    const int size = board.block_size[turn];
    const int slices = slice_count(task.stars, shared, size);
    sum_slices(task.stars, shared, size, slices);
    grid.sync();
    lower_to(board.next[turn], finish_block(task, shared, now, size, slices));
    grid.sync();
    progress.next = board.next[turn];
    ++progress.blocks;
    progress.steps += size;
  }
  if (thread_in_grid() == 0) board.progress = progress;
}
#endif

}  // namespace

BlockStepsOnGpu::BlockStepsOnGpu(Device& device, std::int64_t count)
    : device_(&device),
      block_(device, count),
      partial_sums_(device, partial_count(count) * kSums),
      board_(device, 1) {}

Progress BlockStepsOnGpu::operator()([[maybe_unused]] const Task& task) {
#ifdef __CUDACC__
  int resident = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, block_steps_kernel, kThreads, 0),
        "size a kernel");
  resident *= device_attribute(cudaDevAttrMultiProcessorCount);
  const Board empty{.next = {kNever}, .block_size = {}, .progress = {}};
  device_->copy(board_.data(), &empty, sizeof empty);
  Task own = task;
  Shared shared{block_.data(), partial_sums_.data(), partial_sums_.size() / kSums, board_.data()};
  void* arguments[] = {&own, &shared};
  check(cudaLaunchCooperativeKernel(block_steps_kernel,
                                    std::min<unsigned>(resident, blocks_for(task.stars.count, 8)),
                                    kThreads, arguments),
        "launch a kernel");
  return download(*device_, board_.data(), 1)[0].progress;
#else
  throw std::logic_error("this build has no GPU code");
#endif
}

}  // namespace gpusim::hermite
