#include "kernels/backend/gpu_count.hpp"

int gpusim::count_gpus() {
#ifdef __CUDACC__
  if (int count = 0; cudaGetDeviceCount(&count) == cudaSuccess) return count;
#endif
  return 0;
}
