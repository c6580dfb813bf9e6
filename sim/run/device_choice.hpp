#pragma once

#include <memory>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "kernels/backend/device.hpp"

namespace gpusim {

/// Opens the device that pipeline.device names, and says which it is. Throws InputError where a GPU
/// is asked for, or was granted by a scheduler, and does not work.
std::unique_ptr<Device> open_device(DeviceChoice choice, const Log& log);

/// The speed of a large copy within the device's memory, read plus written, in GB/s.
double measure_copy_speed(Device& device);

}  // namespace gpusim
