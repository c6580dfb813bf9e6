#include "kernels/stages/gather/push_particle.cuh"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class GlobalGather final : public GatherStage {
 public:
  void run(Workspace& work, const KickDrift& update) override {
    push_each_particle(work, work.potential(), update);
  }
};

const Registration registration(
    {.stage = GatherStage::kKey,
     .name = "global",
     .description = "each particle reads the potential in linear memory",
     .make = make_stage<GlobalGather>});

}  // namespace
}  // namespace gpusim
