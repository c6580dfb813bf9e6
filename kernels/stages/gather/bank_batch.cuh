#pragma once

#include "kernels/particles/tiled_block.cuh"

// A TSC cloud touches 81 words of its window, each at a fixed distance from its first node.
// So if the first nodes of a warp's 32 clouds lie in 32 different banks of shared memory, none of
// those accesses conflicts, where clouds in no order take nearly three turns for each. A block
// therefore takes its patch in batches, and deals each cloud to the lane of its bank.

namespace gpusim {

/// Its first node is not set.
template <int Order>
__device__ Cloud<Order> cloud_past(const Vec3& past) {
  return {axis_cloud_from<Order>(0, past.x), axis_cloud_from<Order>(0, past.y),
          axis_cloud_from<Order>(0, past.z)};
}

/// It lives in shared memory. Each item has three floats, which only the thread that added it and
/// the one that it is dealt to may touch.
template <int Items>
class BankBatch {
 public:
  static constexpr int kItems = Items;

  float values[3][kItems];

  /// Before a barrier that precedes the first batch.
  __device__ void clear() {
    if (threadIdx.x < kWarpSize) tallies_[0].clear(), tallies_[1].clear();
  }

  /// One batch of a patch: the slots from `begin`, of which item i is slot begin + i.
  struct Turn {
    std::uint32_t begin;
    int items;
    int parity;

    [[nodiscard]] __device__ int rows() const { return (items + kWarpSize - 1) / kWarpSize; }
  };

  /// Batches start on whole cache lines.
  __device__ static std::uint32_t start_of(const Patch& patch) {
    return patch.begin / kWarpSize * kWarpSize;
  }

  template <class Take>
  __device__ static void for_each_turn(const Patch& patch, Take take) {
    const std::uint32_t start = start_of(patch);
    const int length = patch.end - start;
    for (int done = 0, parity = 0; done < length; done += kItems, parity ^= 1)
      take(Turn{start + done, min(kItems, length - done), parity});
  }

  /// `first` is the word of the window at which the item's cloud starts.
  __device__ void add(const Turn& turn, int item, int first) {
    Tally& tally = tallies_[turn.parity];
    const int bank = first % kWarpSize;
    const int row = atomicAdd(&tally.in_bank[bank], 1);
    const int place =
        row < turn.rows() ? row * kWarpSize + bank : kItems + atomicAdd(&tally.surplus, 1);
    entries_[place] = static_cast<unsigned>(first) << kItemBits | item;
  }

  /// Calls work(item, first) for each that was added, between two barriers. The surplus of full
  /// banks has rows of its own: in the gaps of the others, it would slow them all.
  template <class Work>
  __device__ void deal(const Turn& turn, Work work) {
    __syncthreads();
    if (threadIdx.x < kWarpSize) tallies_[turn.parity ^ 1].clear();
    const int lane = threadIdx.x % kWarpSize;
    const int own = tallies_[turn.parity].in_bank[lane];
    const int surplus = tallies_[turn.parity].surplus;
    const int surplus_rows = (surplus + kWarpSize - 1) / kWarpSize;
#pragma unroll 1
    for (int row = static_cast<int>(threadIdx.x / kWarpSize) - surplus_rows; row < turn.rows();
         row += blockDim.x / kWarpSize) {
      const int of_surplus = (row + surplus_rows) * kWarpSize + lane;
      if (row < 0 ? of_surplus < surplus : row < own) {
        const unsigned entry = entries_[row < 0 ? kItems + of_surplus : row * kWarpSize + lane];
        work(entry % (1U << kItemBits), entry >> kItemBits);
      }
      __syncwarp();
    }
    __syncthreads();
  }

 private:
  static constexpr int kItemBits = 12;
  static_assert(kItems <= 1 << kItemBits);

  struct Tally {
    int in_bank[kWarpSize];
    int surplus;

    __device__ void clear() {
      in_bank[threadIdx.x] = 0;
      if (threadIdx.x == 0) surplus = 0;
    }
  };

  unsigned entries_[2 * kItems];  ///< A row of each bank, then the surplus.
  Tally tallies_[2];              ///< For even batches and odd ones.
};

}  // namespace gpusim
