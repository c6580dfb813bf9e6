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

  [[nodiscard]] GPUSIM_HD QuickPixels::Drift drift(std::int64_t slot) const {
    return quick.drift(finder.particles.position(slot),
                       finder.displacement_of(finder.particles.velocity(slot)));
  }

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
    const QuickPixels::Drift own = drift(slot);
    for (int copy = 0; copy < finder.copy_count; ++copy) {
      const std::uint32_t index = quick(own, finder.copies[copy].corner);
      if (index == QuickPixels::kUnsure) add_exactly(copy, 1, slot);
      if (index < QuickPixels::kUnsure)
        atomic_add(maps.pixels[index], static_cast<std::uint64_t>(mass));
    }
  }
};

#ifdef __CUDACC__
constexpr int kConeThreads = 256, kConeDepth = 8;
constexpr int kConeRunBits = 11, kConeRun = 1 << kConeRunBits;
static_assert(kConeRun == kConeThreads * kConeDepth);

/// A block's counts of particles by their index in the maps. Indices that collide go to the maps.
struct PixelCounts {
  std::uint32_t indices[kConeRun], counts[kConeRun];

  __device__ void clear(int entry) { indices[entry] = QuickPixels::kNone, counts[entry] = 0; }

  __device__ void count(std::uint32_t index, std::uint64_t* pixels, std::uint64_t mass) {
    const std::uint32_t entry = index * 0x9e3779b1U >> (32 - kConeRunBits);
    std::uint32_t held = static_cast<volatile std::uint32_t*>(indices)[entry];
    if (held == QuickPixels::kNone) held = atomicCAS(&indices[entry], QuickPixels::kNone, index);
    if (held == index || held == QuickPixels::kNone) {
      atomicAdd(&counts[entry], 1);
    } else {
      atomic_add(pixels[index], mass);
    }
  }

  __device__ void flush(std::uint64_t* pixels, std::uint64_t mass) {
#pragma unroll
    for (int i = 0; i < kConeDepth; ++i) {
      const int entry = i * kConeThreads + threadIdx.x;
      if (counts[entry] == 0) continue;
      atomic_add(pixels[indices[entry]], mass * counts[entry]);
      clear(entry);
    }
  }
};

/// About the starts of a block's drifts. No value is negative, so their bits order as they do.
struct DriftBounds {
  int low[3], high[3], margin;

  __device__ void clear() {
    for (int axis = 0; axis < 3; ++axis) low[axis] = __float_as_int(INFINITY), high[axis] = 0;
    margin = 0;
  }

  __device__ void include(const QuickPixels::Drift (&drifts)[kConeDepth]) {
    const auto widen = [&](int& bound, int sign, auto value_of) {
      int most = sign * __float_as_int(value_of(drifts[0]));
#pragma unroll
      for (const auto& drift : drifts) most = max(most, sign * __float_as_int(value_of(drift)));
      for (int distance = kWarpSize / 2; distance > 0; distance /= 2)
        most = max(most, __shfl_xor_sync(kWholeWarp, most, distance));
      if (threadIdx.x % kWarpSize == 0)
        sign > 0 ? atomicMax(&bound, most) : atomicMin(&bound, -most);
    };
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const auto start = [&](const QuickPixels::Drift& drift) { return fabsf(drift.from[axis]); };
      widen(low[axis], -1, start);
      widen(high[axis], 1, start);
    }
    widen(margin, 1, [](const QuickPixels::Drift& drift) { return fabsf(drift.margin); });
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
    return quick.may_cross(sqrtf(nearest2), sqrtf(farthest2), __int_as_float(margin));
  }
};

/// For equal masses. A block keeps a run of neighbouring particles in registers, and takes it
/// through each copy of the box in which it may cross. There it covers few pixels, so it is counted
/// in shared memory. Unsure crossings wait in a queue, so that whole warps take them together.
__global__ void __launch_bounds__(kConeThreads, 2)
    count_crossings(std::int64_t count, const __grid_constant__ AddToMaps add) {
  __shared__ PixelCounts table;
  __shared__ DriftBounds bounds;
  __shared__ std::uint32_t queue[2 * kConeRun];  // Each is a copy, and a place in the run.
  __shared__ int near_copies[kConeThreads], near_count, queued;

  const std::int64_t first = std::int64_t{blockIdx.x} * kConeRun;
  const auto size = static_cast<int>(min(count - first, std::int64_t{kConeRun}));
  const int thread = threadIdx.x;
  QuickPixels::Drift drifts[kConeDepth];
#pragma unroll
  for (int i = 0; i < kConeDepth; ++i) {
    drifts[i] = add.drift(first + min(i * kConeThreads + thread, size - 1));
    table.clear(i * kConeThreads + thread);
  }
  if (thread == 0) bounds.clear(), queued = 0;
  __syncthreads();
  bounds.include(drifts);
#pragma unroll
  for (int i = 0; i < kConeDepth; ++i) {
    if (i * kConeThreads + thread >= size) drifts[i].from.x = INFINITY;
  }

  const auto empty_queue = [&](int length) {
    for (int i = thread; i < length; i += kConeThreads)
      add.add_exactly(queue[i] / kConeRun, 1, first + queue[i] % kConeRun);
  };
  const auto mass = static_cast<std::uint64_t>(add.masses.common);
  for (int begin = 0; begin < add.finder.copy_count; begin += kConeThreads) {
    if (thread == 0) near_count = 0;
    __syncthreads();
    if (const int copy = begin + thread;
        copy < add.finder.copy_count && bounds.may_cross(add.quick, add.finder.copies[copy].corner))
      near_copies[atomicAdd(&near_count, 1)] = copy;
    __syncthreads();
    const int listed = near_count;
    for (int next = 0; next < listed; ++next) {
      const int copy = near_copies[next];
      const Vec3 corner = add.finder.copies[copy].corner;
#pragma unroll
      for (int i = 0; i < kConeDepth; ++i) {
        const std::uint32_t index = add.quick(drifts[i], corner);
        if (index < QuickPixels::kUnsure) table.count(index, add.maps.pixels, mass);
        if (index == QuickPixels::kUnsure)
          queue[atomicAdd(&queued, 1)] = copy * kConeRun + i * kConeThreads + thread;
      }
      __syncthreads();
      table.flush(add.maps.pixels, mass);
      const int length = queued;
      if (length > kConeRun) {
        empty_queue(length);
        __syncthreads();
        if (thread == 0) queued = 0;
      }
      __syncthreads();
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
