#pragma once

#include "kernels/backend/device.hpp"

namespace gpusim {

/// `device` again, but its buffers are cut out of `memory`, and free_bytes() is the largest gap
/// there. Only a buffer that fits no gap is allocated: on the host, if the device is full.
/// Both must outlive it, and it its buffers.
std::unique_ptr<Device> open_arena(Device& device, char* memory, std::uint64_t bytes);

}  // namespace gpusim
