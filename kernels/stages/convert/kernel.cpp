#include "kernels/particles/particle_copy.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class KernelConvert final : public ConvertStage {
 public:
  void run(const ParticleStore& arrays, std::int64_t count, ParticleStore& particles,
           std::int64_t first) override {
    copy_particles(arrays, count, particles, first);
  }
};

const Registration kernel_registration(
    {.stage = ConvertStage::kKey,
     .name = "kernel",
     .description = "a thread for each particle stores it word by word",
     .default_on = Devices::cpu,
     .make = make_stage<KernelConvert>});

}  // namespace
}  // namespace gpusim
