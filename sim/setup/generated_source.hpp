#pragma once

#include <array>
#include <memory>
#include <vector>

#include "sim/setup/setup.hpp"

namespace gpusim {

// The generators of isolated systems, which run on the host and in double: the spheres, and
// `uniform` as a cube at rest. They need the units and box.size settled.

/// Up to 2^16 positions, spread over the rows. A sphere is not yet centred.
std::vector<std::array<double, 3>> sample_generated(const Setup& setup);

std::unique_ptr<PhaseSpaceSource> open_generated_source(const Setup& setup);

}  // namespace gpusim
