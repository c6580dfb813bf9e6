#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/dispatch.hpp"
#include "kernels/stages/gather/tiled_kernel.cuh"
#include "kernels/stages/untiled.hpp"

namespace gpusim {
namespace {

class TiledGather final : public GatherStage {
 public:
  explicit TiledGather(const StageContext& context) {
    with_view_and_order(context.mapping, context.problem, [&]<class Particles, int Order>() {
      block_ = tiled_gather::prepare<Particles, Order>(context.problem);
    });
  }

  void run(Workspace& work, const KickDrift& update) override {
    if (const std::uint32_t* slots = slots_if_scattered(work))
      return push_untiled(work, update, slots);
    with_view_and_order(work.particles.mapping(), work.problem, [&]<class Particles, int Order>() {
      tiled_gather::run<Order>(work, Particles(work.particles.pointers()), update, block_);
    });
  }

 private:
  tiled_gather::Block block_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration tiled_registration(
    {.stage = GatherStage::kKey,
     .name = "tiled",
     .description = "neighbours read the potential from a tile of it in shared memory",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .make = GPUSIM_GPU_STAGE(TiledGather)});
}  // namespace gpusim
