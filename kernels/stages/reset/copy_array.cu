#include "kernels/stages/registry.hpp"
#include "kernels/stages/reset/array_reset.cuh"

namespace gpusim {
namespace {

#ifdef __CUDACC__
class CopyArrayReset final : public ArrayReset {
 public:
  explicit CopyArrayReset(const StageContext& context)
      : ArrayReset(context), zeros_(context.device, context.problem.mesh) {
    fill_cells(zeros_.surface(), context.problem.mesh, 0);
  }

 private:
  void clear(const CudaArray<Word>& density) override { density.copy_from(zeros_); }

  CudaArray<Word> zeros_;
};
#endif

const Registration copy_array_registration(
    {.stage = ResetStage::kKey,
     .name = "copy_array",
     .description = "the density is a 3D cudaArray, cleared by a copy from a zeroed cudaArray",
     .devices = Devices::gpu,
     .cpu_counterpart = "memset",
     .slow = true,
     .extra_bytes = mesh_sized_bytes<2>,
     .make = GPUSIM_GPU_STAGE(CopyArrayReset)});

}  // namespace
}  // namespace gpusim
