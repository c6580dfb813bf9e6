#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/deposit/tiled_kernel.cuh"
#include "kernels/stages/dispatch.hpp"
#include "kernels/stages/untiled.hpp"

namespace gpusim {
namespace {

class TiledDeposit final : public DepositStage {
 public:
  explicit TiledDeposit(const StageContext& context) {
    with_view_and_order(context.mapping, context.problem, [&]<class Particles, int Order>() {
      capacity_ = tiled_deposit::prepare<Particles, Order>();
    });
  }

  void run(Workspace& work, const DensityField& field) override {
    if (const std::uint32_t* slots = slots_if_scattered(work))
      return deposit_untiled(work, field, slots);
    with_view_and_order(work.particles.mapping(), work.problem, [&]<class Particles, int Order>() {
      tiled_deposit::run<Order>(work, Particles(work.particles.pointers()), field, capacity_);
    });
  }

 private:
  int capacity_ = 0;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration tiled_registration(
    {.stage = DepositStage::kKey,
     .name = "tiled",
     .description = "neighbours are summed in a tile of shared memory, which is added to the mesh",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .make = GPUSIM_GPU_STAGE(TiledDeposit)});
}  // namespace gpusim
