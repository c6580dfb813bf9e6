#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/dispatch.hpp"
#include "kernels/stages/tiled_block.cuh"

namespace gpusim {
namespace {

constexpr int kThreads = 512;
constexpr int kBlocksPerSm = 3;

__device__ __noinline__ void carry_one(Int3 node, const DensityField& field) {
  field.carries.add(node.x, node.y, node.z, 1);
}

/// Sums a patch's mass in its window, then adds the window to the mesh.
template <Layout L, int Order, bool kCarries>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    deposit_patches(View<L> particles, MassSource masses, const Patch* patches,
                    const __grid_constant__ DensityField field, int capacity, std::uint64_t* cost) {
  extern __shared__ uint4 window_quads[];
  Word* cells = reinterpret_cast<Word*>(window_quads);
  const Patch patch = patches[blockIdx.x];
  PatchReader<L> reader(particles, patch);
  const DepositWindow<Order> window(patch.box, field.mesh, capacity, 1);
  const WindowNodes nodes(window);

  for (int quad = threadIdx.x; 4 * quad < window.words(); quad += blockDim.x) {
    window_quads[quad] = {};
  }
  __syncthreads();

  unsigned strays = 0;
  reader.for_each(
      [&](std::uint32_t /*slot*/, const Particle& particle) {
        const float mass = masses.of(particle);
        const Cloud<Order> cloud(particle.position, field.mesh);
        const int first = window.locate(cloud.first());
        if (first < 0 || mass >= kWideMass) return false;
        share_mass(cloud, static_cast<Word>(mass), [&](int i, int j, int k, Word share) {
          const int word = first + window.offset(i, j, k);
          const Word before = atomicAdd(&cells[word], share);
          if (kCarries && before > ~share) carry_one(nodes[word], field);
        });
        return true;
      },
      [&](std::uint32_t /*slot*/, const Particle& particle) {
        deposit_any_particle<Order>(particle.position, masses.of(particle), field);
        ++strays;
      });
  __syncthreads();

  for (int word = threadIdx.x; word < window.words(); word += blockDim.x) {
    if (const Word quanta = cells[word]) {
      const Int3 node = nodes[word];
      field.add(node.x, node.y, node.z, quanta);
    }
  }
  const unsigned own_cost = kStrayCost * strays + (threadIdx.x == 0 ? window.words() : 0);
  if (__any_sync(kWholeWarp, own_cost != 0)) warp_add(cost, own_cost);
}

class TiledDeposit final : public DepositStage {
 public:
  explicit TiledDeposit(const StageContext& context) : capacity_(knob("DCAP", window_capacity(kBlocksPerSm))) {
    with_layout_and_order(context.mapping, context.problem.order, [&]<Layout L, int Order>() {
      prepare_kernel(deposit_patches<L, Order, false>, capacity_ * sizeof(Word));
      prepare_kernel(deposit_patches<L, Order, true>, capacity_ * sizeof(Word));
    });
  }

  void run(Workspace& work, const DensityField& field) override {
    Patches& patches = work.patches;
    patches.update_boxes(work.particles);
    with_layout_and_order(work.particles.mapping(), work.problem.order, [&]<Layout L, int Order>() {
      const auto kernel = field.records_carries() ? deposit_patches<L, Order, true>
                                                  : deposit_patches<L, Order, false>;
      kernel<<<patches.count(), knob("DT", kThreads), capacity_ * sizeof(Word)>>>(
          View<L>(work.particles.pointers()), work.problem.masses, patches.data(), field, capacity_,
          patches.cost_counter());
    });
    check_launch();
    patches.publish_cost();
  }

 private:
  int capacity_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration registration(
    {.stage = DepositStage::kKey,
     .name = "tiled",
     .description = "neighbours are summed in a tile of shared memory, which is added to the mesh",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .make = GPUSIM_GPU_STAGE(TiledDeposit)});
}  // namespace gpusim
