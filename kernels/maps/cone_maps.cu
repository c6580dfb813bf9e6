#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/quick_pixels.hpp"
#include "kernels/physics/light_shares.hpp"

namespace gpusim {
namespace {

struct AddToMaps {
  ConeCrossings::Finder finder;
  ConeMaps maps;
  MassSource masses;
  QuickPixels quick{finder.sweep, maps};

  /// By the Finder, for some of the copies.
  GPUSIM_HD_OUTLINE void add_exactly(int first, int count, std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    finder.among(first, count, slot, [&](const Crossing& crossing) {
      int shell = maps.shell_at(crossing.distance);
      shell = shell < maps.nearest ? maps.nearest : shell > maps.farthest ? maps.farthest : shell;
      if (shell < maps.first || shell > maps.last) return;
      const std::uint64_t fixed_mass = mass < kLightMass
                                           ? whole_units(mass, Dither(crossing.position))
                                           : static_cast<std::uint64_t>(mass);
      atomic_add(maps.pixels[maps.index(shell, healpix::pixel_of(maps.nside, crossing.position))],
                 fixed_mass);
    });
  }

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    if (mass < kLightMass) return add_exactly(0, finder.copy_count, slot);
    const Vec3 from = finder.particles.position(slot);
    const QuickPixels::Drift drift =
        quick.drift(from, finder.displacement_of(finder.particles.velocity(slot)));
    for (int copy = 0; copy < finder.copy_count; ++copy) {
      const Vec3 corner = finder.copies[copy].corner;
      const float start2 = squared_length(multiply_add(1, from, corner));
      if (!quick.may_cross(start2, start2, drift.margin)) continue;
      const std::uint32_t key = quick(drift, in_cone(corner, finder.sweep));
      if (key == QuickPixels::kUnsure) add_exactly(copy, 1, slot);
      if (key < QuickPixels::kUnsure)
        atomic_add(maps.pixels[quick.index_of(key)], static_cast<std::uint64_t>(mass));
    }
  }
};

#ifdef __CUDACC__
constexpr int kConeThreads = 512, kConeDepth = 4, kConeRun = kConeThreads * kConeDepth;

/// A block's counts of particles by their key, in a hash table that is never over half full.
struct PixelCounts {
  static constexpr int kBits = 12, kEntries = 1 << kBits;
  static_assert(kEntries == 2 * kConeRun);

  std::uint32_t keys[kEntries], counts[kEntries];
  std::uint16_t used[kConeRun];  ///< A ring.
  unsigned ever_used;

  __device__ void clear(int entry) { keys[entry] = QuickPixels::kNone, counts[entry] = 0; }

  __device__ void count(std::uint32_t key) {
    std::uint32_t entry = key * 0x9e3779b1U >> (32 - kBits);
    if (static_cast<volatile std::uint32_t*>(keys)[entry] != key) {
      for (;; entry = (entry + 1) % kEntries) {
        const std::uint32_t held = atomicCAS(&keys[entry], QuickPixels::kNone, key);
        if (held == QuickPixels::kNone) used[atomicAdd(&ever_used, 1) % kConeRun] = entry;
        if (held == QuickPixels::kNone || held == key) break;
      }
    }
    atomicAdd(&counts[entry], 1);
  }

  /// Empties the entries that were taken since it last returned `flushed`.
  __device__ unsigned flush(unsigned flushed, const AddToMaps& add) {
    const unsigned end = ever_used;
    for (unsigned i = flushed + threadIdx.x; i < end; i += kConeThreads) {
      const int entry = used[i % kConeRun];
      atomic_add(add.maps.pixels[add.quick.index_of(keys[entry])],
                 static_cast<std::uint64_t>(add.masses.common) * counts[entry]);
      clear(entry);
    }
    return end;
  }
};

/// About the starts of a block's drifts. No value is negative, so their bits order as they do.
struct DriftBounds {
  int low[3], high[3], margin;

  __device__ void clear() {
    for (int axis = 0; axis < 3; ++axis) low[axis] = __float_as_int(INFINITY), high[axis] = 0;
    margin = 0;
  }

  __device__ void include(const Vec3 (&starts)[kConeDepth],
                          const QuickPixels::Drift (&drifts)[kConeDepth]) {
    const auto widen = [&](int& bound, int sign, auto value_of) {
      int most = sign * __float_as_int(fabsf(value_of(0)));
#pragma unroll
      for (int i = 1; i < kConeDepth; ++i)
        most = max(most, sign * __float_as_int(fabsf(value_of(i))));
      for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
        most = max(most, __shfl_xor_sync(kWholeWarp, most, distance));
      if (threadIdx.x % kWarpSize == 0)
        sign > 0 ? atomicMax(&bound, most) : atomicMin(&bound, -most);
    };
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const auto start = [&](int i) { return starts[i][axis]; };
      widen(low[axis], -1, start);
      widen(high[axis], 1, start);
    }
    widen(margin, 1, [&](int i) { return drifts[i].margin; });
  }

  __device__ bool may_cross(const QuickPixels& quick, const Vec3& corner) const {
    float nearest2 = 0, farthest2 = 0;
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const float from = __int_as_float(low[axis]) + corner[axis];
      const float to = __int_as_float(high[axis]) + corner[axis];
      const float nearest = fmaxf(fmaxf(from, -to), 0), farthest = fmaxf(-from, to);
      nearest2 += nearest * nearest, farthest2 += farthest * farthest;
    }
    return quick.may_cross(nearest2, farthest2, __int_as_float(margin));
  }
};

/// For equal masses. A block keeps a run of neighbouring particles in registers, and takes it
/// through each copy of the box in which it may cross. There it covers few pixels, so it is counted
/// in shared memory. Unsure crossings wait in a queue, so that whole warps take them together.
__global__ void __launch_bounds__(kConeThreads, 2)
    count_crossings(std::int64_t count, const __grid_constant__ AddToMaps add) {
  constexpr int kCopiesAtOnce = 64, kMostWaiting = kConeThreads * 3 / 4;
  struct alignas(16) NearCopy {
    Vec3 corner;  ///< In the cone's frame.
    int index;
  };
  __shared__ PixelCounts table;
  __shared__ DriftBounds bounds;
  __shared__ NearCopy near_copies[kCopiesAtOnce];
  __shared__ std::uint32_t queue[kMostWaiting + kConeRun];  // A copy, and a place in the run.
  __shared__ int near_count, queued;

  const ConeCrossings::Finder& finder = add.finder;
  const std::int64_t first = std::int64_t{blockIdx.x} * kConeRun;
  const auto size = static_cast<int>(min(count - first, std::int64_t{kConeRun}));
  const int thread = threadIdx.x;
  Vec3 starts[kConeDepth], velocities[kConeDepth];
#pragma unroll
  for (int i = 0; i < kConeDepth; ++i) {
    const std::int64_t slot = first + min(i * kConeThreads + thread, size - 1);
    starts[i] = finder.particles.position(slot);
    velocities[i] = finder.particles.velocity(slot);
  }
  for (int entry = thread; entry < PixelCounts::kEntries; entry += kConeThreads) table.clear(entry);
  if (thread == 0) bounds.clear(), queued = 0, table.ever_used = 0;
  __syncthreads();
  QuickPixels::Drift drifts[kConeDepth];
#pragma unroll
  for (int i = 0; i < kConeDepth; ++i) {
    drifts[i] = add.quick.drift(starts[i], finder.displacement_of(velocities[i]));
    if (i * kConeThreads + thread >= size) drifts[i].from.x = 1e15F;  // It never crosses.
  }
  bounds.include(starts, drifts);

  const auto empty_queue = [&](int length) {
    for (int i = thread; i < length; i += kConeThreads)
      add.add_exactly(queue[i] / kConeRun, 1, first + queue[i] % kConeRun);
  };
  unsigned flushed = 0;
  for (int begin = 0; begin < finder.copy_count; begin += kCopiesAtOnce) {
    if (thread == 0) near_count = 0;
    __syncthreads();
    if (const int copy = begin + thread; thread < kCopiesAtOnce && copy < finder.copy_count) {
      if (const Vec3 corner = finder.copies[copy].corner; bounds.may_cross(add.quick, corner))
        near_copies[atomicAdd(&near_count, 1)] = {in_cone(corner, finder.sweep), copy};
    }
    __syncthreads();
    const int listed = near_count;
    for (int next = 0; next < listed; ++next) {
      const NearCopy copy = near_copies[next];
      std::uint32_t keys[kConeDepth];
#pragma unroll
      for (int i = 0; i < kConeDepth; ++i) keys[i] = add.quick(drifts[i], copy.corner);
      __syncthreads();  // The last copy's flush may have gone on until here.
#pragma unroll
      for (int i = 0; i < kConeDepth; ++i) {
        if (keys[i] < QuickPixels::kUnsure) table.count(keys[i]);
        if (keys[i] == QuickPixels::kUnsure)
          queue[atomicAdd(&queued, 1)] = copy.index * kConeRun + i * kConeThreads + thread;
      }
      __syncthreads();
      flushed = table.flush(flushed, add);
      if (const int length = queued; length > kMostWaiting) {
        empty_queue(length);
        __syncthreads();
        if (thread == 0) queued = 0;
      }
    }
    __syncthreads();
  }
  empty_queue(queued);
}
#endif

}  // namespace

void ConeCrossings::add_to(const ConeMaps& maps) const {
  const Problem& problem = work_->problem;
  const AddToMaps add{finder(), maps, problem.masses};
#ifdef __CUDACC__
  if (device_->kind() == DeviceKind::gpu && problem.masses.common >= kLightMass &&
      problem.count > 0) {
    count_crossings<<<blocks_for(problem.count, kConeRun), kConeThreads>>>(problem.count, add);
    return check_launch();
  }
#endif
  for_each(*device_, problem.count, add);
}

}  // namespace gpusim
