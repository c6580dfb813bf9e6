#include "kernels/stages/registry.hpp"
#include "kernels/stages/reset/array_reset.cuh"

namespace gpusim {
namespace {

#ifdef __CUDACC__
class CopyLinearReset final : public ArrayReset {
 public:
  explicit CopyLinearReset(const StageContext& context)
      : ArrayReset(context),
        side_(context.problem.mesh.side),
        zeros_(context.device, context.problem.mesh.stored_cells()) {
    context.device.clear(zeros_.data(), zeros_.bytes());
  }

 private:
  void clear(const CudaArray<Word>& density) override { density.copy_from(zeros_.data(), side_); }

  int side_;
  Buffer<Word> zeros_;
};
#endif

const Registration copy_linear_registration(
    {.stage = ResetStage::kKey,
     .name = "copy_linear",
     .description = "the density is a 3D cudaArray, cleared by a copy from zeros in linear memory",
     .devices = Devices::gpu,
     .cpu_counterpart = "memset",
     .slow = true,
     .extra_bytes = mesh_sized_bytes<2>,
     .make = GPUSIM_GPU_STAGE(CopyLinearReset)});

}  // namespace
}  // namespace gpusim
