#include <utility>

#include "kernels/backend/scan.hpp"

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>

#include "kernels/backend/cuda.cuh"
#endif

namespace gpusim {

Scan::Scan(Device& device, [[maybe_unused]] std::int64_t capacity) : device_(&device) {
#ifdef __CUDACC__
  if (device.kind() == DeviceKind::gpu) {
    std::size_t bytes = 0;
    check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, static_cast<std::uint32_t*>(nullptr),
                                        static_cast<int>(capacity)),
          "plan a scan");
    work_ = Buffer<char>(device, static_cast<std::int64_t>(bytes));
  }
#endif
}

void Scan::operator()(std::uint32_t* values, std::int64_t count) const {
  if (device_->kind() == DeviceKind::cpu) {
    std::uint32_t sum = 0;
    for (std::int64_t i = 0; i < count; ++i) sum += std::exchange(values[i], sum);
    return;
  }
#ifdef __CUDACC__
  std::size_t bytes = work_.bytes();
  check(cub::DeviceScan::ExclusiveSum(work_.data(), bytes, values, static_cast<int>(count)),
        "scan");
#endif
}

}  // namespace gpusim
