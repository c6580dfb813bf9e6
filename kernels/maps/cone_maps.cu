#include <cstdlib>
#include <new>
#include <vector>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/occupancy.cuh"
#include "kernels/maps/local_pixels.hpp"
#include "kernels/physics/light_shares.hpp"

// A GPU's block, or a CPU's thread, takes one bunch through each copy of the box in which it may
// cross. It counts equal masses in a window of its own, and leaves unsure crossings to the Finder.

namespace gpusim {
namespace {

struct AddToMaps {
  ConeCrossings::Finder finder;
  ConePass pass;
  MassSource masses;
  std::int64_t count;
  int window_words;  ///< A window holds fewer.

  [[nodiscard]] GPUSIM_HD BunchDrift drift(std::int64_t slot, const Vec3& anchor) const {
    return pass.drift(finder.particles.position(slot),
                      finder.displacement_of(finder.particles.velocity(slot)), anchor);
  }

  /// `boxes` are those of the bunch's anchor.
  GPUSIM_HD void add_exactly(std::int64_t slot, const Vec3& anchor, const Vec3& boxes) const {
    const ConeMaps& maps = pass.maps;
    const Vec3 wraps = pass.wraps(finder.particles.position(slot), anchor);
    finder.in_copy(boxes - wraps, slot, [&](const Crossing& crossing) {
      const int shell = maps.within_sweep(maps.shell_at(crossing.distance));
      if (!maps.fills(shell)) return;
      const float mass = masses.of(finder.particles, slot);
      const std::uint64_t fixed_mass = mass < kLightMass
                                           ? whole_units(mass, Dither(crossing.position))
                                           : static_cast<std::uint64_t>(mass);
      atomic_add(maps.pixels[maps.index(shell, healpix::pixel_of(maps.nside, crossing.position))],
                 fixed_mass);
    });
  }

  [[nodiscard]] GPUSIM_HD bool counts_in(const PixelWindow& window) const {
    return masses.common >= kLightMass && window.words < window_words;
  }

  GPUSIM_HD void add(const PixelWindow& window, std::uint32_t word, std::uint64_t mass) const {
    window.at(word, pass.maps,
              [&](std::uint32_t index) { atomic_add(pass.maps.pixels[index], mass); });
  }

  /// Returns false for a light particle, whose rounding needs the Finder's position.
  [[nodiscard]] GPUSIM_HD bool add_one(const PixelWindow& window, std::uint32_t word,
                                       std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    if (mass >= kLightMass) add(window, word, static_cast<std::uint64_t>(mass));
    return mass >= kLightMass;
  }
};

#ifdef __CUDACC__
/// Each thread holds kDepth drifts in registers.
template <int kThreads, int kDepth>
class BunchBlock {
 public:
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

template <int kThreads, int kDepth, int kBlocks>
__global__ void __launch_bounds__(kThreads, resident_blocks(kThreads, kBlocks))
    add_bunches(const __grid_constant__ AddToMaps add) {
  extern __shared__ uint4 window_quads[];
  __shared__ typename BunchBlock<kThreads, kDepth>::Shared shared;
  BunchBlock<kThreads, kDepth>(add, shared, reinterpret_cast<std::uint32_t*>(window_quads)).run();
}

template <int kThreads, int kDepth, int kBlocks>
void add_bunches_on_gpu(AddToMaps add) {
  using Block = BunchBlock<kThreads, kDepth>;
  constexpr int kOtherBytes = sizeof(typename Block::Shared) + 2048;
  const int bytes =
      device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / kBlocks - kOtherBytes;
  add.window_words = std::clamp(bytes / 4, Block::kScanned, 6 * Block::kSize);
  if (const char* words = std::getenv("GPUSIM_TRY_WORDS")) add.window_words = std::atoi(words);
  add.window_words -= add.window_words % Block::kScanned;
  prepare_kernel(add_bunches<kThreads, kDepth, kBlocks>, 4 * add.window_words);
  add_bunches<kThreads, kDepth, kBlocks>
      <<<blocks_for(add.count, Block::kSize), kThreads, 4 * add.window_words>>>(add);
  check_launch();
}
#endif

class BunchOnCpu {
 public:
  static constexpr int kSize = 1024, kWindowWords = 2 * kSize;

  BunchOnCpu(const AddToMaps& add, std::int64_t first_slot)
      : add_(add),
        first_slot_(first_slot),
        size_(static_cast<int>(std::min<std::int64_t>(add.count - first_slot, kSize))) {
    bunch_.anchor = add.finder.particles.position(first_slot);
    float low[3] = {}, high[3] = {};
    for (int i = 0; i < size_; ++i) {
      const BunchDrift drift = add.drift(first_slot + i, bunch_.anchor);
      for (int axis = 0; axis < 3; ++axis) {
        from_[axis][i] = drift.from[axis];
        displacement_[axis][i] = drift.displacement[axis];
        low[axis] = lesser(low[axis], drift.from[axis]);
        high[axis] = greater(high[axis], drift.from[axis]);
      }
    }
    bunch_.centre = {(low[0] + high[0]) / 2, (low[1] + high[1]) / 2, (low[2] + high[2]) / 2};
    for (int i = 0; i < size_; ++i) {
      bunch_.spread = greater(bunch_.spread, squared_length(drift(i).from - bunch_.centre));
      bunch_.longest = greater(bunch_.longest, squared_length(drift(i).displacement));
    }
    bunch_.spread = sqrtf(bunch_.spread), bunch_.longest = sqrtf(bunch_.longest);
  }

  void run() {
    const BunchCopies copies(add_.pass, bunch_);
    for (int copy = 0; copy < copies.count(); ++copy) {
      if (!copies.may_cross(add_.pass, bunch_, copy)) continue;
      for (int part = 0; part < LocalPixels::kParts; ++part) {
        const LocalPixels local(add_.pass, bunch_, copies.boxes(copy), part);
        if (local.exists()) add_part(local, copies.boxes(copy));
      }
    }
  }

 private:
  static constexpr std::uint32_t kUnsure = ~0U;

  [[nodiscard]] GPUSIM_HD BunchDrift drift(int i) const {
    return {{from_[0][i], from_[1][i], from_[2][i]},
            {displacement_[0][i], displacement_[1][i], displacement_[2][i]}};
  }

  struct FindAll {
    const BunchOnCpu& bunch;
    std::uint32_t* words;

    template <class Find>
    GPUSIM_HD void operator()(Find find) const {
      const int size = bunch.size_;
      GPUSIM_INDEPENDENT
      for (int i = 0; i < size; ++i) {
        LocalPixels::Found found = find(bunch.drift(i));  // GCC would keep a const one in memory.
        words[i] = found.is_unsure ? kUnsure : found.word;
      }
    }
  };

  void add_part(const LocalPixels& local, const Vec3& boxes) {
    std::uint32_t words[kSize];
    local.with_finder(add_.pass.maps, FindAll{*this, words});
    const PixelWindow& window = local.window();
    const bool is_counted = add_.counts_in(window);
    for (int i = 0; i < size_; ++i) {
      if (words[i] == 0) continue;
      if (words[i] != kUnsure && is_counted) {
        ++counts_[words[i]];
      } else if (words[i] == kUnsure || !add_.add_one(window, words[i], first_slot_ + i)) {
        add_.add_exactly(first_slot_ + i, bunch_.anchor, boxes);
      }
    }
    const auto mass = static_cast<std::uint64_t>(add_.masses.common);
    for (int word = 1; is_counted && word <= window.words; ++word) {
      if (counts_[word] != 0) add_.add(window, word, mass * std::exchange(counts_[word], 0));
    }
  }

  const AddToMaps& add_;
  std::int64_t first_slot_;
  int size_;
  Bunch bunch_{};
  float from_[3][kSize]{}, displacement_[3][kSize]{};
  std::uint32_t counts_[kWindowWords]{};
};

}  // namespace

void ConeCrossings::add_to(const ConeMaps& maps) const {
  const Problem& problem = work_->problem;
  if (problem.count == 0) return;
  const AddToMaps add{finder(), ConePass(sweep_, maps, problem.mesh.box), problem.masses,
                      problem.count, BunchOnCpu::kWindowWords};
#ifdef __CUDACC__
  if (device_->kind() == DeviceKind::gpu) {
    const char* const shape = std::getenv("GPUSIM_TRY_SHAPE");
    switch (shape == nullptr ? 0 : std::atoi(shape)) {
      case 1:
        return add_bunches_on_gpu<128, 12, 3>(add);
      case 2:
        return add_bunches_on_gpu<256, 12, 2>(add);
      case 3:
        return add_bunches_on_gpu<128, 24, 2>(add);
      case 4:
        return add_bunches_on_gpu<128, 8, 4>(add);
      default:
        return add_bunches_on_gpu<256, 8, 2>(add);
    }
  }
#endif
#pragma omp parallel for schedule(dynamic) if (problem.count > BunchOnCpu::kSize)
  for (std::int64_t first = 0; first < problem.count; first += BunchOnCpu::kSize)
    BunchOnCpu(add, first).run();
}

}  // namespace gpusim
