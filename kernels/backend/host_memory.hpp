#pragma once

#include <cstdint>

namespace gpusim {

/// What this process can still allocate: the machine's available memory, or less under a limit of
/// its control group (a batch job's or a container's) or of its address space.
std::uint64_t free_host_bytes();

}  // namespace gpusim
