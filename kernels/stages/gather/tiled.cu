#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include <cuda_pipeline.h>

#include "kernels/stages/gather/push_particle.cuh"
#include "kernels/stages/tiled_block.cuh"
#include "kernels/state/patch_box.cuh"

namespace gpusim {
namespace {

constexpr int kThreads = 512;
constexpr int kBlocksPerSm = 2;

template <int Words, class W>
__device__ void start_window_copy(const W& window, const LinearPotential& potential, float* cells) {
  const WindowNodes nodes(window);
  for (int word = Words * threadIdx.x; word < window.words(); word += Words * blockDim.x) {
    const Int3 node = nodes[word];
    __pipeline_memcpy_async(&cells[word],
                            &potential.words[potential.mesh.index(node.x, node.y, node.z)],
                            Words * sizeof(float));
  }
}

__device__ Vec3 centre_of(const CellBox& box, const MeshGeometry& mesh) {
  const auto along = [&](int axis) {
    return __fdividef(mesh.wrap(box.origin[axis] + box.extent[axis] / 2), mesh.cells_per_length);
  };
  return {along(0), along(1), along(2)};
}

/// Copies a patch's window of the potential, pushes its particles, and notes where they end up.
template <Layout L, int Order, int MB>
__global__ void __launch_bounds__(kThreads, MB)
    push_patches(View<L> particles, Patch* patches, const __grid_constant__ LinearPotential potential,
                 KickDrift update, int capacity) {
  extern __shared__ float4 window_quads[];
  float* cells = reinterpret_cast<float*>(window_quads);
  const MeshGeometry& mesh = potential.mesh;
  const Patch patch = patches[blockIdx.x];
  PatchReader<L> reader(particles, patch);

  const bool by_quads = mesh.side % 4 == 0;
  const GatherWindow<Order> window(patch.box, mesh, capacity, by_quads ? 4 : 2);
  by_quads ? start_window_copy<4>(window, potential, cells)
           : start_window_copy<2>(window, potential, cells);
  __pipeline_commit();
  BoxFinder finder(centre_of(patch.box, mesh));
  __pipeline_wait_prior(0);
  __syncthreads();

  const auto push = [&](std::uint32_t slot, Particle particle, const Vec3& force) {
    update.apply(particle, force, mesh);
    particles.store_motion(slot, particle);
    finder.add(particle.position, mesh);
  };
  reader.for_each(
      [&](std::uint32_t slot, const Particle& particle) {
        const Cloud<Order> cloud(particle.position, mesh);
        const int first = window.locate(cloud.first());
        if (first < 0) return false;
        push(slot, particle,
             cloud_force(cloud, [&](int i, int j, int k) { return cells[first + window.offset(i, j, k)]; }));
        return true;
      },
      [&](std::uint32_t slot, const Particle& particle) {
        push(slot, particle, force_from_whole_mesh<Order>(particle.position, potential));
      });
  store_block_box<Order>(finder, mesh, patches[blockIdx.x].box);
}

class TiledGather final : public GatherStage {
 public:
  explicit TiledGather(const StageContext& context) : capacity_(knob("GCAP", window_capacity(kBlocksPerSm))) {
    with_layout_and_order(context.mapping, context.problem.order, [&]<Layout L, int Order>() {
      prepare_kernel(push_patches<L, Order, 2>, capacity_ * sizeof(float));
      prepare_kernel(push_patches<L, Order, Order == 2 ? 3 : 2>, capacity_ * sizeof(float));
    });
  }

  void run(Workspace& work, const KickDrift& update) override {
    work.patches.update_boxes(work.particles);
    with_layout_and_order(work.particles.mapping(), work.problem.order, [&]<Layout L, int Order>() {
      auto kernel = knob("GMB", 2) == 2 ? push_patches<L, Order, 2> : push_patches<L, Order, Order == 2 ? 3 : 2>;
      kernel<<<work.patches.count(), knob("GT", kThreads), capacity_ * sizeof(float)>>>(
          View<L>(work.particles.pointers()), work.patches.data(), work.potential(), update,
          capacity_);
    });
    check_launch();
  }

 private:
  int capacity_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration registration(
    {.stage = GatherStage::kKey,
     .name = "tiled",
     .description = "neighbours read the potential from a tile of it in shared memory",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .make = GPUSIM_GPU_STAGE(TiledGather)});
}  // namespace gpusim
