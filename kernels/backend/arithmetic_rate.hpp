#pragma once

#include "kernels/backend/device.hpp"

namespace gpusim {

/// Fused multiply-adds of floats in a second, with nothing else to do. Each is two flops.
double measure_multiply_adds(Device& device);

}  // namespace gpusim
