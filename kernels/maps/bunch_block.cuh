#pragma once

#include <new>

#include "kernels/backend/cuda.cuh"
#include "kernels/maps/add_to_maps.hpp"

namespace gpusim {

/// A GPU's block with its bunch. Each thread holds kDepth drifts in registers.
class BunchBlock {
 public:
  static constexpr int kThreads = 256, kDepth = 8, kResident = 2;
  static constexpr int kSize = kThreads * kDepth;
  /// A window is scanned by kRows words for each thread at a time, and has whole such rounds.
  static constexpr int kRows = 4, kScanned = kRows * kThreads, kListed = 2 * kRows * kWarpSize;
  static constexpr int kCulled = 512, kPrepared = 64, kMostWaiting = 2 * kThreads;
  static_assert(kSize <= 1 << (32 - BunchCopies::kBits));

  struct Extents {
    float above[3], below[3];  ///< The anchor.
    float spread2, longest2;
  };

  struct Shared {
    alignas(LocalPixels) char locals[kPrepared * sizeof(LocalPixels)];
    Bunch bunch;
    BunchCopies copies;
    Extents extents;
    int near_copies[kCulled];
    std::uint32_t waiting[kMostWaiting + kSize];  ///< A copy, and a place in the bunch.
    std::uint16_t used_words[kThreads / kWarpSize][kListed];
    int near_count, waiting_count;
  };

  __device__ BunchBlock(const AddToMaps& add, Shared& shared, std::uint32_t* counts)
      : add_(add), shared_(shared), counts_(counts) {}

  __device__ __forceinline__ void run() {
    for (int quad = threadIdx.x; quad < add_.window_words / 4; quad += kThreads)
      reinterpret_cast<uint4*>(counts_)[quad] = {};
    if (threadIdx.x == 0) shared_.extents = {}, shared_.waiting_count = 0;
    __syncthreads();
    // The Finder needs the drifts' registers, so they are loaded again after it.
    for (bool is_done = false; !is_done;) {
      const Vec3 anchor = add_.finder.particles.position(first_slot());
      load(anchor);
      if (culled_ == 0) measure(anchor);
      is_done = add_parts();
      add_waiting();
    }
  }

 private:
  [[nodiscard]] __device__ static std::int64_t first_slot() {
    return std::int64_t{blockIdx.x} * kSize;
  }
  [[nodiscard]] __device__ static int place(int i) { return i * kThreads + threadIdx.x; }
  [[nodiscard]] __device__ int size() const {
    return static_cast<int>(min(add_.count - first_slot(), std::int64_t{kSize}));
  }

  __device__ __forceinline__ void load(const Vec3& anchor) {
    const AnyView& particles = add_.finder.particles;
    const FieldView& x = particles[Field::x];
    if (x.first != nullptr && kThreads % x.lanes == 0 && size() == kSize) {
      // A thread's words of one field are evenly spaced, which spares most of their addresses.
      float fields[kDepth][6];
#pragma unroll
      for (int field = 0; field < 6; ++field) {
        const FieldView& view = particles[static_cast<Field>(field)];
        const Word* const words = &view[first_slot() + threadIdx.x];
#pragma unroll
        for (int i = 0; i < kDepth; ++i)
          fields[i][field] = as_float(words[i * kThreads * view.width]);
      }
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        const float* const of = fields[i];
        drifts_[i] = add_.pass.drift({of[0], of[1], of[2]},
                                     add_.finder.displacement_of({of[3], of[4], of[5]}), anchor);
      }
      return;
    }
#pragma unroll
    for (int i = 0; i < kDepth; ++i) drifts_[i] = {};
#pragma unroll 1
    for (int next = 0; next < kDepth; ++next) {
#pragma unroll
      for (int i = 1; i < kDepth; ++i) drifts_[i - 1] = drifts_[i];
      drifts_[kDepth - 1] = place(next) < size() ? add_.drift(first_slot() + place(next), anchor)
                                                 : BunchDrift{{NAN, NAN, NAN}, {}};
    }
  }

  /// No value is negative, so their bits order as they do.
  __device__ static void raise(float& largest, float value) {
    atomicMax(reinterpret_cast<unsigned*>(&largest), __float_as_uint(fabsf(value)));
  }

  /// fmaxf passes over the NaN of missing particles.
  __device__ __forceinline__ void measure(const Vec3& anchor) {
    Extents& all = shared_.extents;
    Extents own{};
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        own.above[axis] = fmaxf(own.above[axis], drifts_[i].from[axis]);
        own.below[axis] = fmaxf(own.below[axis], -drifts_[i].from[axis]);
      }
      raise(all.above[axis], own.above[axis]);
      raise(all.below[axis], own.below[axis]);
    }
    __syncthreads();
    const auto middle = [&](int axis) { return (all.above[axis] - all.below[axis]) / 2; };
    const Vec3 centre{middle(0), middle(1), middle(2)};
#pragma unroll
    for (int i = 0; i < kDepth; ++i) {
      own.spread2 = fmaxf(own.spread2, squared_length(drifts_[i].from - centre));
      own.longest2 = fmaxf(own.longest2, squared_length(drifts_[i].displacement));
    }
    raise(all.spread2, own.spread2);
    raise(all.longest2, own.longest2);
    __syncthreads();
    if (threadIdx.x == 0) {
      shared_.bunch = {anchor, centre, sqrtf(all.spread2), sqrtf(all.longest2)};
      shared_.copies = BunchCopies(add_.pass, shared_.bunch);
    }
    __syncthreads();
  }

  /// Returns false if it stopped because too many crossings wait.
  __device__ __forceinline__ bool add_parts() {
    constexpr int kParts = LocalPixels::kParts;
    auto* const locals = reinterpret_cast<LocalPixels*>(shared_.locals);
    for (;;) {
      if (part_ == parts_) {
        if (culled_ >= shared_.copies.count()) return true;
        parts_ = kParts * cull();
        part_ = 0;
        continue;
      }
      if (part_ % kPrepared == 0) {
        __syncthreads();
        if (const int part = part_ + threadIdx.x; threadIdx.x < kPrepared && part < parts_) {
          const Vec3 boxes = shared_.copies.boxes(shared_.near_copies[part / kParts]);
          new (locals + threadIdx.x) LocalPixels(add_.pass, shared_.bunch, boxes, part % kParts);
        }
        __syncthreads();
      }
      const LocalPixels& local = locals[part_ % kPrepared];
      const int near = part_++ / kParts;
      if (local.exists() && add_part(local, shared_.near_copies[near]) > kMostWaiting) return false;
    }
  }

  /// Lists those of the next copies in which the bunch may cross, and returns their number.
  __device__ __forceinline__ int cull() {
    if (threadIdx.x == 0) shared_.near_count = 0;
    __syncthreads();
    const int end = min(culled_ + kCulled, shared_.copies.count());
#pragma unroll 1
    for (int copy = culled_ + threadIdx.x; copy < end; copy += kThreads) {
      if (shared_.copies.may_cross(add_.pass, shared_.bunch, copy))
        shared_.near_copies[atomicAdd(&shared_.near_count, 1)] = copy;
    }
    culled_ = end;
    __syncthreads();
    const int count = shared_.near_count;
    __syncthreads();
    return count;
  }

  /// Returns how many crossings wait for the Finder.
  __device__ __forceinline__ int add_part(const LocalPixels& local, int copy) {
    std::uint32_t words[kDepth], unsure = 0;
    local.with_finder(add_.pass.maps, [&](auto find) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        const LocalPixels::Found found = find(drifts_[i]);
        words[i] = found.word;
        if (found.is_unsure) unsure |= 1U << i;
      }
    });
    const bool is_counted = add_.counts_in(local.window());
    if (is_counted) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) atomicAdd(&counts_[words[i]], 1);
    } else {
      const PixelWindow window = local.window();
#pragma unroll 1
      for (int i = 0; i < kDepth; ++i) {
        if (words[0] != 0 && !add_.add_one(window, words[0], first_slot() + place(i)))
          unsure |= 1U << i;
#pragma unroll
        for (int later = 1; later < kDepth; ++later) words[later - 1] = words[later];
      }
    }
    for (; unsure != 0; unsure &= unsure - 1) {
      if (const int at = place(__ffs(unsure) - 1); at < size())
        shared_.waiting[atomicAdd(&shared_.waiting_count, 1)] = std::uint32_t{kSize} * copy + at;
    }
    __syncthreads();
    const int waiting = shared_.waiting_count;
    if (is_counted) empty_window(local.window());
    __syncthreads();
    return waiting;
  }

  /// Few words are used, so each warp lists its own before it finds their pixels.
  __device__ __forceinline__ void empty_window(const PixelWindow window) {
    const auto mass = static_cast<std::uint64_t>(add_.masses.common);
    const int lane = threadIdx.x % kWarpSize;
    std::uint16_t* const list = shared_.used_words[threadIdx.x / kWarpSize];
    for (int first = 0; first <= window.words;) {
      int listed = 0;
#pragma unroll 1
      for (; first <= window.words && listed <= kListed - kRows * kWarpSize; first += kScanned) {
        std::uint32_t counts[kRows], any = 0;
#pragma unroll
        for (int i = 0; i < kRows; ++i) any |= counts[i] = counts_[first + place(i)];
        if (!__any_sync(kWholeWarp, any != 0)) continue;
#pragma unroll
        for (int i = 0; i < kRows; ++i) {
          const unsigned used = __ballot_sync(kWholeWarp, counts[i] != 0);
          if (counts[i] != 0) list[listed + __popc(used & ((1U << lane) - 1))] = first + place(i);
          listed += __popc(used);
        }
      }
      __syncwarp();
#pragma unroll 1
      for (int i = lane; i < listed; i += kWarpSize) {
        const int word = list[i];
        if (word != 0) add_.add(window, word, mass * counts_[word]);
        counts_[word] = 0;
      }
      __syncwarp();
    }
  }

  __device__ __forceinline__ void add_waiting() {
    for (int i = threadIdx.x; i < shared_.waiting_count; i += kThreads) {
      const std::uint32_t entry = shared_.waiting[i];
      add_.add_exactly(first_slot() + entry % kSize, shared_.bunch.anchor,
                       shared_.copies.boxes(entry / kSize));
    }
    __syncthreads();
    if (threadIdx.x == 0) shared_.waiting_count = 0;
    __syncthreads();
  }

  const AddToMaps& add_;
  Shared& shared_;
  std::uint32_t* counts_;  ///< The window. Word 0 takes whatever does not count.
  BunchDrift drifts_[kDepth];
  int culled_ = 0;            ///< Of the copies.
  int part_ = 0, parts_ = 0;  ///< Of the near ones: the next, and all.
};

}  // namespace gpusim
