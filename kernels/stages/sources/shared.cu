#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_sum.cuh"

namespace gpusim {
namespace {

__shared__ Body shared_sources[kSourceBlock];

class SharedTile {
 public:
  __device__ SharedTile(const Body* bodies, Row /*first*/) : bodies_(bodies) {}

  __device__ void hold(Row block) const {
    __syncthreads();
    for (int j = threadIdx.x; j < kSourceBlock; j += kDirectThreads) {
      shared_sources[j] = bodies_[block + j];
    }
    __syncthreads();
  }

  __device__ Body operator[](int j) const { return shared_sources[j]; }

 private:
  const Body* bodies_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration shared_registration(
    {.stage = SourcesStage::kKey,
     .name = "shared",
     .description =
         "direct summation copies each tile of sources to shared memory, or to a core's cache",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .make = GPUSIM_GPU_STAGE(SourcesInOneLaunch<SharedTile>)});
}  // namespace gpusim
