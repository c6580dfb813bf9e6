#include <algorithm>
#include <cmath>

#include "kernels/pairs/tree_walk.hpp"
#include "kernels/pairs/walk_rules.hpp"

#ifdef __CUDACC__
#include "kernels/backend/occupancy.cuh"
#include "kernels/pairs/warp_walk.cuh"
#endif

namespace gpusim {
namespace {

constexpr int kSmallTree = 30000;

#ifdef __CUDACC__
constexpr int warps_on_sm(Range range) { return range == Range::cut ? 16 : 20; }

template <Range R, bool kPotential, bool kExtended>
__device__ __forceinline__ void walk_group(const Walk& walk, std::uint32_t turn) {
  using Warp = WarpWalk<R, kPotential, kExtended>;
  __shared__ typename Warp::Lists lists;
  // The outermost groups take longest, so they start first.
  const std::uint32_t* group = walk.tree.groups + (walk.tree.group_count - 1 - turn);
  bool has_target = false;
  for (std::uint32_t place = group[0] + threadIdx.x; place < group[1]; place += kWarpSize) {
    has_target = has_target || walk.tree.is_target(place);
  }
  if (__any_sync(kWholeWarp, has_target)) Warp(walk, lists, group[0], group[1]).run();
}

/// Groups differ in cost, and a block holds its registers and shared memory until its last warp
/// ends: so it has one.
template <Range R, bool kPotential, bool kExtended, bool kOneSpline>
__global__ void __launch_bounds__(kWarpSize, resident_blocks(kWarpSize, warps_on_sm(R)))
    walk_groups(const __grid_constant__ Walk walk) {
  if (kOneSpline) {
    __builtin_assume(walk.softening.ranges == 1);
    __builtin_assume(!walk.softening.is_plummer);
  }
  walk_group<R, kPotential, kExtended>(walk, blockIdx.x);
}

/// For the other schedules, whose warps each walk many groups.
template <Range R, bool kExtended, bool kOneSpline>
__global__ void __launch_bounds__(kWarpSize, resident_blocks(kWarpSize, warps_on_sm(R)))
    walk_many_groups(const __grid_constant__ Walk walk) {
  if (kOneSpline) {
    __builtin_assume(walk.softening.ranges == 1);
    __builtin_assume(!walk.softening.is_plummer);
  }
  const std::uint32_t groups = walk.tree.group_count;
  const std::uint32_t run = groups / gridDim.x + 1;
  for (std::uint32_t done = 0;; ++done) {
    std::uint32_t turn = done < run ? blockIdx.x * run + done : groups;
    if (walk.plan.schedule == WalkSchedule::queue)
      turn = __shfl_sync(kWholeWarp, threadIdx.x == 0 ? atomicAdd(walk.plan.queue, 1) : 0, 0);
    if (turn >= groups) return;
    walk_group<R, false, kExtended>(walk, turn);
    __syncwarp();
  }
}

void walk_on_gpu(Device& device, const Walk& walk, Range range, Wanted wanted) {
  const bool is_usual = !walk.softening.is_mixed() && !walk.softening.is_plummer;
  if (walk.plan.schedule == WalkSchedule::queue) device.clear(walk.plan.queue, sizeof(Word));
  with_kind_of_walk(walk, range, wanted, [&]<Range R, bool kPotential, bool kExtended>() {
    auto kernel = is_usual ? walk_groups<R, kPotential, kExtended, !kPotential>
                           : walk_groups<R, kPotential, kExtended, false>;
    std::uint32_t warps = walk.tree.group_count;
    if (!kPotential && walk.plan.schedule != WalkSchedule::dynamic) {
      kernel = is_usual ? walk_many_groups<R, kExtended, !kExtended>
                        : walk_many_groups<R, kExtended, false>;
      warps = warps_on_sm(R) * device_attribute(cudaDevAttrMultiProcessorCount);
    }
    kernel<<<warps, kWarpSize>>>(walk);
  });
  check_launch();
}
#endif

}  // namespace

void walk_tree(const Tree& tree, Wanted wanted, float hollow) {
  walk_tree(tree, wanted, hollow, {});
}

void walk_tree(const Tree& tree, Wanted wanted, float hollow, const WalkPlan& plan) {
  if (tree.bodies().own_count() == 0 || tree.count() == 0) return;
  const Problem& problem = tree.bodies().problem();
  const Softening& softening = problem.softening;
  const Range range = problem.is_periodic() ? Range::cut : Range::whole;
  const float scale = range == Range::cut ? 1 / problem.cutoff : 1;
  const float softening_radius =
      scale * *std::min_element(softening.radii, softening.radii + softening.ranges);
  // Fitted, so that the rms error is under half of the tolerance on cusps, balls and discs.
  const float ratio = problem.tolerance / 1e-3F;
  // The errors of few nodes cancel less, and a few close pairs make most of the rms force.
  const bool is_small = problem.method == Method::tree && problem.count < kSmallTree;
  const float leeway = std::pow(ratio, ratio < 1 ? 1.7F : 1.4F) *
                       (is_small ? std::sqrt(static_cast<float>(problem.count) / kSmallTree) : 1);
  Walk walk{.tree = tree.view(),
            .accelerations = tree.bodies().accelerations(),
            .softening = softening,
            .mesh = problem.mesh,
            .scale = scale,
            .point_error = 3e-5F * leeway,
            .quadrupole_error = 7e-4F * leeway,
            .smooth_within = 0.2F * softening_radius * softening_radius,
            .hollow = hollow,
            .plan = plan};
  if (problem.method != Method::isolated_mesh && wanted == Wanted::forces) {
    // Fitted to give the same error as the walk without expansions.
    const float angle = 0.3F * std::cbrt(std::min(ratio, 1.0F));
    walk.widest_angle = angle * angle;
    walk.taylor_error = 1e-4F * leeway;
    walk.quadrupole_error = (range == Range::cut ? 7e-4F : 5e-4F) * leeway;
    const double cube = std::pow(problem.cutoff / problem.mesh.box, 3);
    if (range == Range::cut)
      walk.mean_density = static_cast<float>(static_cast<double>(problem.total_fixed_mass) *
                                             problem.pair_mass_per_unit() * cube);
  }
#ifdef __CUDACC__
  if (Device& device = tree.bodies().device(); device.kind() == DeviceKind::gpu)
    return walk_on_gpu(device, walk, range, wanted);
#endif
  walk_on_cpu(walk, range, wanted);
}

}  // namespace gpusim
