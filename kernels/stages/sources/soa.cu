#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_sum.cuh"

namespace gpusim {
namespace {

__shared__ float source_fields[4][kSourceBlock];

class FieldTile {
 public:
  __device__ FieldTile(const Body* bodies, Row /*first*/) : bodies_(bodies) {}

  __device__ void hold(Row block) const {
    __syncthreads();
    for (int j = threadIdx.x; j < kSourceBlock; j += kDirectThreads) {
      const Body body = bodies_[block + j];
      repeat<3>([&](int axis) { source_fields[axis][j] = body.position[axis]; });
      source_fields[3][j] = body.mass;
    }
    __syncthreads();
  }

  __device__ Body operator[](int j) const {
    return {{source_fields[0][j], source_fields[1][j], source_fields[2][j]}, source_fields[3][j]};
  }

 private:
  const Body* bodies_;
};

}  // namespace
}  // namespace gpusim
#endif

namespace gpusim {
static const Registration soa_registration(
    {.stage = SourcesStage::kKey,
     .name = "soa",
     .description = "the tile in shared memory has an array for each coordinate, and one of masses",
     .devices = Devices::gpu,
     .cpu_counterpart = "shared",
     .make = GPUSIM_GPU_STAGE(SourcesInOneLaunch<FieldTile>)});
}  // namespace gpusim
