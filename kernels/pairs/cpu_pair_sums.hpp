#pragma once

#include <span>

#include "kernels/pairs/bodies.hpp"

namespace gpusim {

/// Direct summation on the host, with a tile of sources in each core's cache.
void sum_pairs_on_cpu(const Bodies& bodies, Wanted wanted);

/// The forces on those rows alone.
void sum_pairs_on_cpu(const Bodies& bodies, std::span<const Row> targets);

}  // namespace gpusim
