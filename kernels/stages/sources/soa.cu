#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_summation.cuh"

namespace gpusim {
namespace {

template <class T>
class FieldTile {
 public:
  __device__ FieldTile(const T* sources, Row /*first*/) : sources_(sources) {}

  __device__ void hold(Row first, int count) const {
    __syncthreads();
    for (int j = threadIdx.x; j < count; j += kDirectThreads) {
      const T source = sources_[first + j];
      float values[kFields];
      memcpy(values, &source, sizeof source);
      repeat<kFields>([&](int f) { field(f)[j] = values[f]; });
    }
    __syncthreads();
  }

  __device__ T operator[](int j) const {
    float values[kFields];
    repeat<kFields>([&](int f) { values[f] = field(f)[j]; });
    T source;
    memcpy(&source, values, sizeof source);
    return source;
  }

 private:
  static constexpr int kFields = sizeof(T) / sizeof(float);

  __device__ static float* field(int f) {
    __shared__ float fields[kFields][kSourceBlock];
    return fields[f];
  }

  const T* sources_;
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
