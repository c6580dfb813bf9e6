#include "kernels/backend/device.hpp"
#include "kernels/backend/gpu_scope.hpp"

#ifdef __CUDACC__
#include <nvtx3/nvToolsExt.h>

#include "kernels/backend/cuda.cuh"
#include "kernels/backend/cuda_driver.hpp"
#include "kernels/backend/mig.hpp"

namespace gpusim {
namespace {

class GpuEvent final : public Event {
 public:
  GpuEvent() { check(cudaEventCreate(&event_), "create an event"); }
  GpuEvent(const GpuEvent&) = delete;
  GpuEvent& operator=(const GpuEvent&) = delete;
  ~GpuEvent() override { check_later(cudaEventDestroy(event_)); }

  void record() override { check(cudaEventRecord(event_), "record an event"); }
  void wait() const override { check(cudaEventSynchronize(event_), "run its queued work"); }

  [[nodiscard]] bool reached() const override {
    const cudaError_t status = cudaEventQuery(event_);
    if (status != cudaErrorNotReady) check(status, "run its queued work");
    return status == cudaSuccess;
  }

  [[nodiscard]] double ms_since(const Event& earlier) const override {
    float ms = 0;
    check(cudaEventElapsedTime(&ms, static_cast<const GpuEvent&>(earlier).event_, event_),
          "read a clock");
    return ms;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

__global__ void do_nothing() {}

/// One at least. Throws NoGpu only if there is none to be seen, and not for one that fails.
int visible_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return count;
  check_later(status);
  // The runtime turns down an old driver before it looks for a GPU, so ask the driver itself. Its
  // codes are the runtime's. It stays loaded, as a driver that has been started must.
  dlopen("libcuda.so.1", RTLD_LAZY);
  const std::optional<int> started = call_driver("cuInit", 0U);
  if (!started || *started == cudaErrorStubLibrary) throw NoGpu("no NVIDIA driver is loaded");
  if (status == cudaSuccess || *started == cudaErrorNoDevice)
    throw NoGpu(cudaGetErrorString(cudaErrorNoDevice));
  if (status == cudaErrorInsufficientDriver) {
    throw std::runtime_error("its driver is older than this build's CUDA " +
                             std::to_string(CUDART_VERSION / 1000));
  }
  check(status, "start");
  return count;
}

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(int turn) : ordinal_(turn % visible_gpus()) {
    cudaGetLastError();  // The caller's own may be left.
    check(cudaSetDevice(ordinal_), "choose the device");
    check(cudaGetDeviceProperties(&properties_, ordinal_), "describe the device");
    do_nothing<<<1, 1>>>();
    const cudaError_t status = cudaGetLastError();
    if (status == cudaErrorNoKernelImageForDevice) {
      throw std::runtime_error("this build has no code for the " + std::string(properties_.name) +
                               "; configure it with -DCMAKE_CUDA_ARCHITECTURES=" +
                               std::to_string(10 * properties_.major + properties_.minor));
    }
    check(status, "start on the device");
    check(cudaDeviceSynchronize(), "start on the device");
  }

  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::gpu; }
  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] std::uint64_t cache_bytes() const override { return properties_.l2CacheSize; }

  [[nodiscard]] std::uint64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "measure free memory");
    return free;
  }

  void* allocate(std::size_t bytes, MemorySpace space) override {
    void* memory = nullptr;
    const std::string action = "allocate " + std::to_string(bytes) + " bytes";
    check(
        space == MemorySpace::device ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes),
        action.c_str());
    return memory;
  }

  void release(void* memory, MemorySpace space) noexcept override {
    check_later(cudaStreamSynchronize(cudaStreamPerThread));
    check_later(space == MemorySpace::device ? cudaFree(memory) : cudaFreeHost(memory));
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault), "copy memory");
  }

  void clear(void* memory, std::size_t bytes) override {
    if (bytes > 0) check(cudaMemsetAsync(memory, 0, bytes), "clear memory");
  }

  void synchronize() override {
    check(cudaStreamSynchronize(cudaStreamPerThread), "run its queued work");
  }

  std::unique_ptr<Event> make_event() override { return std::make_unique<GpuEvent>(); }
  void push_range(const char* name) override { nvtxRangePushA(name); }
  void pop_range() override { nvtxRangePop(); }

 private:
  int ordinal_;
  cudaDeviceProp properties_{};
};

}  // namespace

std::unique_ptr<Device> open_gpu(int turn) {
  return std::make_unique<GpuDevice>(select_mig_instance(turn));
}

void make_current(const Device& device) {
  if (const auto* gpu = dynamic_cast<const GpuDevice*>(&device)) {
    cudaSetDevice(gpu->ordinal());
    cudaGetLastError();  // Its own, or one that the caller has left.
  }
}

}  // namespace gpusim

#else

std::unique_ptr<gpusim::Device> gpusim::open_gpu(int /*turn*/) {
  throw NoGpu("this build has no CUDA");
}

void gpusim::make_current(const Device& /*device*/) {}

#endif
