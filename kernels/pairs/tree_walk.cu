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
constexpr int kWarpsOnSm = 20;

/// Groups differ in cost, and a block holds its registers and shared memory until its last warp
/// ends: so it has one. The last groups are an isolated system's outermost, which take longest, so
/// they start first.
template <Range R, bool kPotential, bool kExtended, bool kOneSpline>
__global__ void __launch_bounds__(kWarpSize,
                                  resident_blocks(kWarpSize, kOneSpline ? kWarpsOnSm : 16))
    walk_groups(const __grid_constant__ BasicWalk<kOneSpline> walk) {
  using Warp = WarpWalk<R, kPotential, kExtended, kOneSpline>;
  __shared__ typename Warp::Lists lists;
  const std::uint32_t groups = *walk.tree.group_count;
  const std::uint32_t run = (groups + gridDim.x - 1) / gridDim.x;
  const bool has_queue = walk.plan.schedule == WalkSchedule::queue;
  std::uint32_t turn = has_queue ? blockIdx.x : blockIdx.x * run;
  const std::uint32_t end = has_queue ? groups : min(turn + run, groups);
  while (turn < end) {
#pragma unroll 1
    for (int part = 0; part < walk.parts(); ++part) {
      const int count =
          Warp::list_targets(walk, lists, walk.part(walk.tree.groups[groups - 1 - turn], part));
      if (kOneSpline || count > 0) Warp(walk, lists, count).run();
      __syncwarp();
    }
    if (has_queue && threadIdx.x == 0) turn = gridDim.x - 1 + atomicAdd(walk.plan.queue, 1);
    turn = __shfl_sync(kWholeWarp, turn, 0) + 1;
  }
}

void walk_on_gpu(Device& device, const Walk& walk, Range range, Wanted wanted) {
  if (walk.plan.schedule == WalkSchedule::queue) device.clear(walk.plan.queue, sizeof(Word));
  const std::uint32_t warps = walk.plan.schedule == WalkSchedule::dynamic
                                  ? download(device, walk.tree.group_count, 1)[0]
                                  : kWarpsOnSm * device_attribute(cudaDevAttrMultiProcessorCount);
  if (warps == 0) return;
  with_kind_of_walk(walk, range, wanted, [&]<Range R, bool kPotential, bool kExtended>() {
    if constexpr (!kPotential && !kExtended) {
      if (walk.has_one_spline())
        return walk_groups<R, false, false, true><<<warps, kWarpSize>>>(BasicWalk<true>{walk});
    }
    walk_groups<R, kPotential, kExtended, false><<<warps, kWarpSize>>>(walk);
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
  const float least_radius = *std::min_element(softening.radii, softening.radii + softening.ranges);
  const Range range = problem.is_periodic() ? Range::cut : Range::whole;
  const float scale = range == Range::cut ? 1 / problem.cutoff : 1;
  // Fitted, so that the rms error is under half of the tolerance on cusps, balls and discs.
  const float ratio = problem.tolerance / 1e-3F;
  // The errors of few nodes cancel less, and a few close pairs make most of the rms force.
  const bool is_small = problem.method == Method::tree && problem.count < kSmallTree;
  const float leeway = std::pow(ratio, ratio < 1 ? 1.7F : 1.4F) *
                       (is_small ? std::sqrt(static_cast<float>(problem.count) / kSmallTree) : 1);
  WalkSettings walk{.tree = tree.view(),
                    .accelerations = tree.bodies().accelerations(),
                    .softening = softening,
                    .mesh = problem.mesh,
                    .scale = scale,
                    .point_error = 3e-5F * leeway,
                    .quadrupole_error = 7e-4F * leeway,
                    .least_radius = scale * least_radius,
                    .hollow = hollow,
                    .plan = plan};
  if (problem.method != Method::isolated_mesh && wanted == Wanted::forces) {
    // Fitted to give the same error as the walk without expansions.
    const float angle = 0.3F * std::cbrt(std::min(ratio, 1.0F));
    walk.widest_angle = angle * angle;
    walk.taylor_error = 1e-4F * leeway;
    walk.quadrupole_error = (range == Range::cut ? 4.5e-4F : 3.5e-4F) * leeway;
    const double cube = std::pow(problem.cutoff / problem.mesh.box, 3);
    if (range == Range::cut)
      walk.mean_density = static_cast<float>(static_cast<double>(problem.total_fixed_mass) *
                                             problem.pair_mass_per_unit() * cube);
  }
#ifdef __CUDACC__
  if (Device& device = tree.bodies().device(); device.kind() == DeviceKind::gpu)
    return walk_on_gpu(device, Walk{walk}, range, wanted);
#endif
  walk_on_cpu(Walk{walk}, range, wanted);
}

}  // namespace gpusim
