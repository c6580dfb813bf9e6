#include "kernels/stages/registry.hpp"

#ifdef __CUDACC__
#include "kernels/stages/sources/direct_summation.cuh"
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
