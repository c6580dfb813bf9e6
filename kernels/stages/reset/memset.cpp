#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class MemsetReset final : public ResetStage {
 public:
  void run(Workspace& work) override {
    work.density.surface = 0;
    work.device.clear(work.mesh_words.data(), work.problem.mesh.words() * sizeof(Word));
  }
};

const Registration memset_registration(
    {.stage = ResetStage::kKey,
     .name = "memset",
     .description = "the density is in linear memory, where the FFT also runs; memset clears it",
     .default_on = Devices::both,
     .make = make_stage<MemsetReset>});

}  // namespace
}  // namespace gpusim
