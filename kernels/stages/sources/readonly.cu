#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_summation.cuh"

namespace gpusim {
namespace {

__device__ Body load_read_only(const Body* body) {
  const float4 loaded = __ldg(reinterpret_cast<const float4*>(body));
  return {{loaded.x, loaded.y, loaded.z}, loaded.w};
}

__device__ Vec3 load_read_only(const Vec3* v) { return {__ldg(&v->x), __ldg(&v->y), __ldg(&v->z)}; }

template <class T>
class ReadOnlyTile {
 public:
  __device__ ReadOnlyTile(const T* sources, Row /*first*/) : sources_(sources) {}
  __device__ void hold(Row first, int /*count*/) { held_ = sources_ + first; }
  __device__ T operator[](int j) const { return load_read_only(held_ + j); }

 private:
  const T* sources_;
  const T* held_ = nullptr;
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
