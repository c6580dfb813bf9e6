#pragma once

#include "kernels/backend/device.hpp"

namespace gpusim {

/// A device that keeps the account of its buffers, and has no memory behind them. Its copies and
/// clears do nothing, and no kernel may run on it.
std::unique_ptr<Device> open_counting_device();

/// What T(device, arguments...) allocates, apart from the work areas of a GPU's sorts and scans.
/// That constructor must leave its buffers to Device::copy and Device::clear.
template <class T, class... Arguments>
std::uint64_t bytes_held_by(const Arguments&... arguments) {
  const std::unique_ptr<Device> device = open_counting_device();
  [[maybe_unused]] const T holder(*device, arguments...);
  return device->peak_bytes();
}

}  // namespace gpusim
