#pragma once

#include <functional>

#include "kernels/stages/probes/probes.hpp"

namespace gpusim {

/// Hands `measure` each way to refill a tile of sources in constant memory, and to read it. There
/// are none on the CPU. They hold under 1 MB.
void for_each_constant_probe(Device& device, const std::function<void(const Probe&)>& measure);

}  // namespace gpusim
