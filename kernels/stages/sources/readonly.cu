#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_sum.cuh"

namespace gpusim {
namespace {

class ReadOnlyTile {
 public:
  __device__ ReadOnlyTile(const Body* bodies, Row /*first*/)
      : bodies_(reinterpret_cast<const float4*>(bodies)) {}

  __device__ void hold(Row block) { held_ = bodies_ + block; }

  __device__ Body operator[](int j) const {
    const float4 source = __ldg(held_ + j);
    return {{source.x, source.y, source.z}, source.w};
  }

 private:
  const float4* bodies_;
  const float4* held_ = nullptr;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration readonly_registration(
    {.stage = SourcesStage::kKey,
     .name = "readonly",
     .description = "it reads the sources through the read-only cache",
     .devices = Devices::gpu,
     .cpu_counterpart = "shared",
     .make = GPUSIM_GPU_STAGE(SourcesInOneLaunch<ReadOnlyTile>)});
}  // namespace gpusim
