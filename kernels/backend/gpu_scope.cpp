#include "kernels/backend/gpu_scope.hpp"

#include "kernels/backend/cuda_driver.hpp"

namespace gpusim {

// By the driver's contexts. The runtime's cudaGetDevice would start CUDA for a run on the CPU, and
// its cudaSetDevice would take memory on GPU 0 for a caller who has never used that.
GpuScope::GpuScope(const Device* device) {
  call_driver("cuCtxGetCurrent", &callers_context_);
  if (device != nullptr) make_current(*device);
}

GpuScope::~GpuScope() {
  if (callers_context_ != nullptr) call_driver("cuCtxSetCurrent", callers_context_);
}

}  // namespace gpusim
