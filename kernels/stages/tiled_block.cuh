#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "kernels/backend/cuda.cuh"
#include "kernels/state/window.hpp"
#include "layouts/view.hpp"

// What the tiled GPU kernels share. A block takes one patch, and holds its window in shared memory.

namespace gpusim {

inline int knob(const char* name, int fallback) { const char* v = std::getenv(name); return v ? std::atoi(v) : fallback; }

/// The words of shared memory for a window, such that `blocks` blocks fit on a multiprocessor.
inline int window_capacity(int blocks) {
  constexpr int kOtherBytes = 2048;  // The driver's share of a block, and our static arrays.
  constexpr int kUsefulBytes = 60 * 1024;  // A smaller window loses too many particles.
  const int share = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / blocks;
  const int most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kOtherBytes;
  return std::min(std::max(share - kOtherBytes, kUsefulBytes), most) / 16 * 4;
}

/// Divides numbers below 2^16 by a divisor from 1 to 2^16 with one multiplication.
class SmallDivisor {
 public:
  __device__ explicit SmallDivisor(unsigned divisor) : reciprocal_(0x80000000U / divisor + 1) {}
  __device__ int divide(unsigned number) const { return __umulhi(2 * number, reciprocal_); }

 private:
  unsigned reciprocal_;
};

/// Finds the mesh's node for each word of a window.
template <class W>
class WindowNodes {
 public:
  __device__ explicit WindowNodes(const W& window)
      : window_(window), by_row_(window.size().z), by_plane_(window.size().y) {}

  __device__ Int3 operator[](int word) const {
    const int row = by_row_.divide(word);
    const int plane = by_plane_.divide(row);
    return window_.node(plane, row - plane * window_.size().y, word - row * window_.size().z);
  }

 private:
  const W& window_;
  SmallDivisor by_row_;
  SmallDivisor by_plane_;
};

/// One thread's particles in a patch. Warps start on whole cache lines, and each particle is
/// loaded while the one before it is worked on. The first load starts at construction.
template <Layout L>
class PatchReader {
 public:
  __device__ PatchReader(const View<L>& particles, const Patch& patch)
      : particles_(particles), end_(patch.end) {
    slot_ = patch.begin / kWarpSize * kWarpSize + threadIdx.x;
    if (slot_ < patch.begin) slot_ += blockDim.x;
    if (slot_ < end_) next_ = particles_.load(slot_);
  }

  /// Calls in_window(slot, particle) for each, and afterwards stray(slot, particle) for those where
  /// that returned false. So the slow path costs the main loop no register and no divergence.
  template <class InWindow, class Stray>
  __device__ void for_each(InWindow in_window, Stray stray) {
    unsigned strays = 0;  // A bit for each turn of the loop, the latest lowest.
    while (slot_ < end_) {
      const std::uint32_t slot = slot_;
      const Particle particle = next_;
      slot_ += blockDim.x;
      if (slot_ < end_) next_ = particles_.load(slot_);
      strays = strays << 1U | (in_window(slot, particle) ? 0 : 1);
    }
    for (; strays != 0; strays &= strays - 1) {
      const std::uint32_t slot = slot_ - __ffs(strays) * blockDim.x;
      stray(slot, particles_.load(slot));
    }
  }

 private:
  const View<L>& particles_;
  std::uint32_t slot_;
  std::uint32_t end_;
  Particle next_;
};

}  // namespace gpusim
