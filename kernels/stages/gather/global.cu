#include "kernels/stages/gather/push_particle.cuh"
#include "kernels/stages/registry.hpp"
#include "kernels/stages/untiled.hpp"

namespace gpusim {

void push_untiled(Workspace& work, const KickDrift& update, const std::uint32_t* slots) {
  push_each_particle(work, work.potential(), update, slots);
}

namespace {

class GlobalGather final : public GatherStage {
 public:
  void run(Workspace& work, const KickDrift& update) override {
    push_untiled(work, update, nullptr);
  }
};

const Registration global_registration(
    {.stage = GatherStage::kKey,
     .name = "global",
     .description = "each particle reads the potential in linear memory",
     .make = make_stage<GlobalGather>});

}  // namespace
}  // namespace gpusim
