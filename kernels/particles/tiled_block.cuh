#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/backend/cuda.cuh"
#include "kernels/particles/window.hpp"
#include "layouts/view.hpp"

// What the tiled GPU kernels share. A block takes one patch, and holds its window in shared memory.

namespace gpusim {

/// A thread notes its strays in 32 bits, so a block needs this many threads.
inline constexpr int kFewestThreads = kLongestPatch / 32;

/// The words of shared memory for a window, such that `blocks` blocks fit on a multiprocessor.
/// Each also has `batch_bytes` of static arrays.
inline int window_capacity(int blocks, int batch_bytes = 0) {
  constexpr int kOtherBytes = 2048;        // The driver's share of a block, and our static arrays.
  constexpr int kUsefulBytes = 48 * 1024;  // A smaller window loses too many particles.
  const int share = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / blocks;
  const int most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) - kOtherBytes;
  return std::min(std::max(share - kOtherBytes, kUsefulBytes + batch_bytes), most) / 16 * 4 -
         (batch_bytes + 15) / 16 * 4;
}

/// Divides numbers below 2^16 by a divisor from 1 to 2^16 with one multiplication.
class SmallDivisor {
 public:
  __device__ explicit SmallDivisor(unsigned divisor) : reciprocal_(0x80000000U / divisor + 1) {}
  __device__ int divide(unsigned number) const { return __umulhi(2 * number, reciprocal_); }

 private:
  unsigned reciprocal_;
};

/// The words of a mesh along x from a wrapped node, for up to one period. They are those
/// of index(), in fewer instructions.
template <class T>
class MeshLine {
 public:
  __device__ MeshLine(T* words, const MeshGeometry& mesh, const Int3& node)
      : start_(words + (node.y * mesh.pitch + node.z)),
        first_(mesh.wrap(node.x - mesh.first_plane)),
        side_(mesh.side),
        last_(mesh.planes - 1),
        plane_bytes_(mesh.plane_words() * sizeof(T)) {}

  __device__ T& operator[](unsigned i) const {
    const unsigned plane = min(min(first_ + i, first_ + i - side_), last_);
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(start_) +
                                 std::uint64_t{plane} * plane_bytes_);
  }

 private:
  T* start_;
  unsigned first_, side_, last_, plane_bytes_;
};

/// One thread's particles in a patch. Warps start on whole cache lines, and a thread has several
/// particles' loads in flight at once. The first of them start at construction.
template <class Particles, int Order>
class SlotReader {
  using Loaded = decltype(std::declval<Particles>().load(0));

  // Wider clouds have no registers to spare, and enough work to hide one load.
  static constexpr int kDepth = Order == 2 ? 2 : 1;

 public:
  __device__ SlotReader(const Particles& particles, const Patch& patch)
      : particles_(particles), end_(patch.end) {
    slot_ = patch.begin / kWarpSize * kWarpSize + threadIdx.x;
    if (slot_ < patch.begin) slot_ += blockDim.x;
#pragma unroll
    for (int i = 0; i < kDepth; ++i) load_ahead(i, i);
  }

  /// Calls in_window(slot, particle) for each, and afterwards stray(slot, particle) for those where
  /// that returned false. So the slow path costs the main loop no register and no divergence.
  template <class InWindow, class Stray>
  __device__ void for_each(InWindow in_window, Stray stray) {
    unsigned strays = 0;  // A bit for each of the thread's particles, the latest lowest.
    while (slot_ < end_) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        const Loaded particle = queue_[i];
        load_ahead(i, kDepth);
        strays = strays << 1U | (in_window(slot_, particle) ? 0 : 1);
        slot_ += blockDim.x;
        if (slot_ >= end_) break;
      }
    }
    for (; strays != 0; strays &= strays - 1) {
      const std::uint32_t slot = slot_ - __ffs(strays) * blockDim.x;
      stray(slot, particles_.load(slot));
    }
  }

 private:
  __device__ void load_ahead(int place, int turns) {
    const std::uint32_t slot = slot_ + turns * blockDim.x;
    if (slot < end_) queue_[place] = particles_.load(slot);
  }

  const Particles& particles_;
  std::uint32_t slot_;
  std::uint32_t end_;
  Loaded queue_[kDepth];
};

}  // namespace gpusim
