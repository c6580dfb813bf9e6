#pragma once

#include <memory>

#include "kernels/stages/stage.hpp"

namespace gpusim {

/// The GPU's tiled gather of PCS clouds for a section of compact particles. It also encodes them,
/// so their new velocities never leave the multiprocessor. Null in a build without CUDA.
std::unique_ptr<GatherStage> make_encoding_gather();

}  // namespace gpusim
