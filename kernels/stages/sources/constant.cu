#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include <algorithm>

#include "kernels/stages/sources/direct_summation.cuh"

namespace gpusim {
namespace {

constexpr std::int64_t kConstantSources = 4096;  // All 64 KB.
__constant__ Body constant_sources[kConstantSources];

/// Where sources have remainders, they take the first half, and their remainders the second.
template <class T>
constexpr std::int64_t kConstantStart = std::is_same_v<T, Body> ? 0 : kConstantSources / 2;

template <class T>
class ConstantTile {
 public:
  __device__ ConstantTile(const T* /*sources*/, Row first) : first_(first) {}
  __device__ void hold(Row first, int /*count*/) { held_ = first - first_; }
  __device__ T operator[](int j) const {
    return reinterpret_cast<const T*>(constant_sources + kConstantStart<T>)[held_ + j];
  }

  static void refill(const T* sources, std::int64_t count) {
    check(cudaMemcpyToSymbolAsync(constant_sources, sources, count * sizeof(T),
                                  kConstantStart<T> * sizeof(Body), cudaMemcpyDeviceToDevice),
          "refill constant memory");
  }

 private:
  Row first_;
  Row held_ = 0;
};

class ConstantSources final : public SourcesStage {
 public:
  explicit ConstantSources(const StageContext& context) : summation_(context.problem) {}

  void run(const Bodies& bodies, Wanted wanted) override {
    const Vec3* remainders = bodies.remainders();
    const std::int64_t most = remainders == nullptr ? kConstantSources : kConstantStart<Vec3>;
    for (std::int64_t first = 0; first < bodies.padded_size(); first += most) {
      const std::int64_t count = std::min(most, bodies.padded_size() - first);
      ConstantTile<Body>::refill(bodies.data() + first, count);
      if (remainders != nullptr) ConstantTile<Vec3>::refill(remainders + first, count);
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
