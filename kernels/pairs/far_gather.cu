#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/far_gather.hpp"
#include "kernels/physics/pair_force.hpp"

#ifdef __CUDACC__
#include "kernels/particles/brick_window.cuh"
#endif

namespace gpusim {
namespace {

constexpr int kArm = kFarGatherArm;

/// A narrower cloud is followed by nodes of no weight.
template <int Order>
GPUSIM_HD AxisCloud<4> widened_cloud(float cells) {
  const AxisCloud<Order> cloud = axis_cloud<Order>(cells);
  AxisCloud<4> wide{cloud.first, {}};
  repeat<Order>([&](int i) { wide.weight[i] = cloud.weight[i]; });
  return wide;
}

struct FarGather {
  struct Target {
    Vec3 position;
    float fixed_mass;
    Row row;
  };

  AnyView particles;
  MassSource masses;
  LinearPotential potential;
  int order;
  float mass_unit;
  float own_depth;   ///< Of a unit mass in its own ball.
  float mean_depth;  ///< The mean of the pairs' share over the box, which the whole must lack.
  Acceleration* accelerations;
  const std::uint32_t* slots = nullptr;  ///< The order to go in.

  [[nodiscard]] GPUSIM_HD Target load(std::int64_t slot) const {
    return {particles.position(slot), masses.of(particles, slot), particles[Field::row][slot]};
  }

  [[nodiscard]] GPUSIM_HD Cloud<4> cloud_of(const Target& target) const {
    const auto along = [&](float x) {
      const float cells = x * potential.mesh.cells_per_length;
      return order == 4   ? axis_cloud<4>(cells)
             : order == 3 ? widened_cloud<3>(cells)
                          : widened_cloud<2>(cells);
    };
    return {along(target.position.x), along(target.position.y), along(target.position.z)};
  }

  GPUSIM_HD void store(const Target& target, const Cloud<4>& cloud,
                       const CloudSheets<kArm>& sheets) const {
    accelerations[target.row] = {
        multiply_add(potential.mesh.cells_per_length, sheets.force(cloud), Vec3{}),
        fmaf(target.fixed_mass * mass_unit, own_depth, sheets.potential(cloud)) + mean_depth};
  }

  GPUSIM_HD_OUTLINE void from_whole_mesh(Target target) const {
    const MeshGeometry& mesh = potential.mesh;
    const Cloud<4> cloud = cloud_of(target);
    Span<kArm, const float*> planes;
    Span<kArm, int> y, z;
    repeat<Span<kArm>::kNodes>([&](int n) {
      planes.values[n] = potential.words + mesh.index(mesh.wrap(cloud.x.first - kArm + n), 0, 0);
      y.values[n] = mesh.wrap(cloud.y.first - kArm + n) * mesh.pitch;
      z.values[n] = mesh.wrap(cloud.z.first - kArm + n);
    });
    const GatherWeights<kArm> weights(cloud);
#ifndef __CUDA_ARCH__
    if (z[-kArm] < z[3 + kArm]) {
      const auto row = [&](int i, int j, int k) { return Quad::load(planes[i] + y[j] + z[k]); };
      return store(target, cloud, sum_sheets<Loops::unrolled>(weights, row));
    }
#endif
    store(target, cloud, sum_sheets<Loops::unrolled>(weights, [&](int i, int j, int k) {
            return Quad::of([&](int n) { return planes[i][y[j] + z[k + n]]; });
          }));
  }

  GPUSIM_HD void operator()(std::int64_t turn) const {
    from_whole_mesh(load(slots == nullptr ? turn : slots[turn]));
  }
};

#ifdef __CUDACC__
/// A window with such arms takes all of a multiprocessor's shared memory.
constexpr int kFarThreads = 512;

/// Blocks for each multiprocessor: enough to even out the halos.
constexpr int kFarWaves = 16;

/// A block takes many patches, since the next block could not start until it has ended.
__global__ void __launch_bounds__(kFarThreads, 1)
    gather_far_patches(const __grid_constant__ FarGather gather, const Patch* patches,
                       unsigned count, int capacity) {
  for (unsigned index = blockIdx.x; index < count; index += gridDim.x) {
    const Patch patch = patches[index];
    asm volatile("prefetch.global.L1 [%0];" ::"l"(patches + min(index + gridDim.x, count - 1)));
    SlotReader<FarGather, 4> reader(gather, patch);
    const BrickWindow<kArm> window(patch.box, gather.potential, capacity);
    finish_window_copy();
    reader.for_each(
        [&](std::uint32_t /*slot*/, const FarGather::Target& target) {
          const Cloud<4> cloud = gather.cloud_of(target);
          if (!window.holds(cloud)) return false;
          gather.store(target, cloud, window.sheets(cloud));
          return true;
        },
        [&](std::uint32_t /*slot*/, const FarGather::Target& target) {
          gather.from_whole_mesh(target);
        });
    __syncthreads();
  }
}

void gather_by_patches(Workspace& work, const FarGather& gather) {
  if (work.patches.count() == 0) return;
  work.patches.update_boxes(work.particles);
  const int capacity = window_capacity(1);
  prepare_kernel(gather_far_patches, capacity * sizeof(float));
  const std::int64_t count = work.patches.count();
  const int most_blocks = kFarWaves * device_attribute(cudaDevAttrMultiProcessorCount);
  gather_far_patches<<<std::min<std::int64_t>(count, most_blocks), kFarThreads,
                       capacity * sizeof(float)>>>(gather, work.patches.data(), count, capacity);
  check_launch();
}
#endif

}  // namespace

void gather_far_accelerations(Workspace& work, Acceleration* accelerations) {
  const Problem& problem = work.problem;
  const double box = problem.mesh.box;
  const double density = static_cast<double>(problem.total_fixed_mass) *
                         problem.pair_mass_per_unit() / (box * box * box);
  const FarGather gather{
      .particles = work.particles.view(),
      .masses = problem.masses,
      .potential = work.potential(),
      .order = problem.order,
      .mass_unit = problem.pair_mass_per_unit(),
      .own_depth = mesh_share(0).depth / problem.cutoff,
      .mean_depth = static_cast<float>(4 * M_PI / 26 * density * problem.cutoff * problem.cutoff),
      .accelerations = accelerations,
      .slots = work.patches.are_scattered()
                   ? work.patches.slots_by_tile(work.particles, problem.count)
                   : nullptr};
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu && work.patches.are_by_tile())
    return gather_by_patches(work, gather);
#endif
  for_each(work.device, problem.count, gather);
}

}  // namespace gpusim
