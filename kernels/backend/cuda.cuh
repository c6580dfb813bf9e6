#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include <cuda_runtime.h>

// All GPU work goes to the calling thread's own stream, which the build makes the default one.

namespace gpusim {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;

/// For destructors. A fault that matters is sticky, and the next checked call reports it. Any other
/// is cleared, or check_launch() would blame it on the next kernel.
inline void check_later(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

inline void check(cudaError_t status, const char* action) {
  if (status != cudaSuccess) {
    cudaGetLastError();
    const char* const hint =
        status == cudaErrorInitializationError ? ", as in a process forked after CUDA started" : "";
    throw std::runtime_error(std::string("CUDA failed to ") + action + ": " +
                             cudaGetErrorString(status) + hint);
  }
}

inline void check_launch() { check(cudaGetLastError(), "launch a kernel"); }

inline unsigned blocks_for(std::int64_t items, int items_per_block) {
  return static_cast<unsigned>((items + items_per_block - 1) / items_per_block);
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "name the device");
  check(cudaDeviceGetAttribute(&value, attribute, device), "describe the device");
  return value;
}

/// Loads a kernel's code now, so that its first launch is as quick as the rest, and lets it have
/// `shared_bytes` of dynamic shared memory.
template <class Kernel>
void prepare_kernel(Kernel* kernel, int shared_bytes = 0) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel), "load a kernel");
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "load a kernel");
}

/// Adds every lane's value to a counter with one atomic. The whole warp must call it.
__device__ inline void warp_add(std::uint64_t* counter, std::uint64_t value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kWholeWarp, value, distance);
  }
  if (threadIdx.x % kWarpSize == 0 && value != 0) {
    atomicAdd(reinterpret_cast<unsigned long long*>(counter), value);
  }
}

}  // namespace gpusim
