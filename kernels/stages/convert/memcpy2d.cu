#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/backend/cuda.cuh"
#endif

namespace gpusim {
namespace {

#ifdef __CUDACC__
class Memcpy2dConvert final : public ConvertStage {
 public:
  void run(const ParticleStore& arrays, std::int64_t count, ParticleStore& particles,
           std::int64_t first) override {
    const AnyView sources = arrays.view();
    const AnyView targets = particles.view();
    for (int f = 0; f < kFieldCount; ++f) {
      const FieldView& source = sources[static_cast<Field>(f)];
      const FieldView& target = targets[static_cast<Field>(f)];
      if (source.first == nullptr) continue;
      const std::size_t run_bytes = target.lanes * sizeof(Word);
      check(cudaMemcpy2DAsync(&target[first], run_bytes * target.width, source.first, run_bytes,
                              run_bytes, padded_count(count) / target.lanes,
                              cudaMemcpyDeviceToDevice),
            "copy a field");
    }
  }
};
#endif

const Registration memcpy2d_registration(
    {.stage = ConvertStage::kKey,
     .name = "memcpy2d",
     .description = "a strided cudaMemcpy2D for each of x, y, z and the rest: the known slow way",
     .devices = Devices::gpu,
     .cpu_counterpart = "kernel",
     .slow = true,
     .make = GPUSIM_GPU_STAGE(Memcpy2dConvert)});

}  // namespace
}  // namespace gpusim
