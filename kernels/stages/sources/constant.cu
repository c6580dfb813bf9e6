#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/stages/sources/direct_sum.cuh"

namespace gpusim {
namespace {

constexpr std::int64_t kConstantSources = 4096;  // All 64 KB.
__constant__ Body constant_sources[kConstantSources];

class ConstantTile {
 public:
  __device__ ConstantTile(const Body* /*bodies*/, Row first) : first_(first) {}
  __device__ void hold(Row block) { held_ = block - first_; }
  __device__ Body operator[](int j) const { return constant_sources[held_ + j]; }

 private:
  Row first_;
  Row held_ = 0;
};

class ConstantSources final : public SourcesStage {
 public:
  explicit ConstantSources(const StageContext& context) : summation_(context.problem) {}

  void run(const Bodies& bodies, Wanted wanted) override {
    for (std::int64_t first = 0; first < bodies.padded_size(); first += kConstantSources) {
      const std::int64_t count = std::min(kConstantSources, bodies.padded_size() - first);
      check(cudaMemcpyToSymbolAsync(constant_sources, bodies.data() + first, count * sizeof(Body),
                                    0, cudaMemcpyDeviceToDevice),
            "refill constant memory");
      summation_.add(bodies, wanted, first, first + count);
    }
  }

 private:
  DirectSummation<ConstantTile> summation_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration constant_registration(
    {.stage = SourcesStage::kKey,
     .name = "constant",
     .description = "it refills constant memory with 4,096 sources before each launch",
     .devices = Devices::gpu,
     .cpu_counterpart = "shared",
     .make = GPUSIM_GPU_STAGE(ConstantSources)});
}  // namespace gpusim
