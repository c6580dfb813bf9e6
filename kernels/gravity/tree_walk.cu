#include <algorithm>
#include <cmath>

#include "kernels/gravity/tree_walk.hpp"
#include "kernels/gravity/walk_rules.hpp"

#ifdef __CUDACC__
#include "kernels/backend/occupancy.cuh"
#include "kernels/gravity/warp_walk.cuh"
#endif

namespace gpusim {
namespace {

constexpr int kSmallTree = 30000;

#ifdef __CUDACC__
/// Groups differ in cost, and a block holds its room until its last warp ends: so it has one.
template <Range R, bool kPotential, bool kExtended, bool kOneSpline>
__global__ void __launch_bounds__(kWarpSize, resident_blocks(kWarpSize, R == Range::cut ? 16 : 20))
    walk_groups(const __grid_constant__ Walk walk) {
  using Warp = WarpWalk<R, kPotential, kExtended>;
  __shared__ typename Warp::Lists lists;
  if (kOneSpline) {
    __builtin_assume(walk.softening.ranges == 1);
    __builtin_assume(!walk.softening.is_plummer);
  }
  // The outermost groups take longest, so they start first.
  const std::uint32_t* group = walk.tree.groups + (gridDim.x - 1 - blockIdx.x);
  bool has_target = false;
  for (std::uint32_t place = group[0] + threadIdx.x; place < group[1]; place += kWarpSize) {
    has_target = has_target || walk.tree.is_target(place);
  }
  if (!__any_sync(kWholeWarp, has_target)) return;
  Warp(walk, lists, group[0], group[1]).run();
}
#endif

}  // namespace

void walk_tree(const Tree& tree, Wanted wanted, float hollow) {
  if (tree.bodies().own_count() == 0 || tree.count() == 0) return;
  const Problem& problem = tree.bodies().problem();
  const Softening& softening = problem.softening;
  const Range range = problem.is_periodic() ? Range::cut : Range::whole;
  const float scale = range == Range::cut ? 1 / problem.cutoff : 1;
  const float reach =
      scale * *std::min_element(softening.reaches, softening.reaches + softening.ranges);
  // Fitted, so that the rms error is under half of the tolerance on cusps, balls and discs.
  const float ratio = problem.tolerance / 1e-3F;
  // The errors of few nodes cancel less, and a few close pairs make most of the rms force.
  const bool is_small =
      problem.edition >= 2 && problem.method == Method::tree && problem.count < kSmallTree;
  const float leeway = std::pow(ratio, ratio < 1 ? 1.7F : 1.4F) *
                       (is_small ? std::sqrt(static_cast<float>(problem.count) / kSmallTree) : 1);
  Walk walk{.tree = tree.view(),
            .pulls = tree.bodies().pulls(),
            .softening = softening,
            .mesh = problem.mesh,
            .scale = scale,
            .point_error = 3e-5F * leeway,
            .spread_error = 7e-4F * leeway,
            .smooth_within = 0.2F * reach * reach,
            .hollow = hollow};
  if (problem.edition >= 2 && problem.method != Method::isolated_mesh && wanted == Wanted::forces) {
    // Fitted to give the same error as the walk without expansions.
    const float angle = 0.3F * std::cbrt(std::min(ratio, 1.0F));
    walk.widest_angle = angle * angle;
    walk.taylor_error = 1e-4F * leeway;
    walk.spread_error = (range == Range::cut ? 7e-4F : 5e-4F) * leeway;
    const double cube = std::pow(problem.cutoff / problem.mesh.box, 3);
    if (range == Range::cut)
      walk.mean_density = static_cast<float>(static_cast<double>(problem.total_quanta) *
                                             problem.pair_mass_of_quantum() * cube);
  }
#ifdef __CUDACC__
  if (tree.bodies().device().kind() == DeviceKind::gpu) {
    with_kind_of_walk(walk, range, wanted, [&]<Range R, bool kPotential, bool kExtended>() {
      const bool is_usual = !softening.is_mixed() && !softening.is_plummer;
      const auto kernel = is_usual ? walk_groups<R, kPotential, kExtended, !kPotential>
                                   : walk_groups<R, kPotential, kExtended, false>;
      kernel<<<walk.tree.group_count, kWarpSize>>>(walk);
    });
    return check_launch();
  }
#endif
  walk_on_cpu(walk, range, wanted);
}

}  // namespace gpusim
