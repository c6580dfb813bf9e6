#pragma once

#include <filesystem>

#include "io/input/particle_file.hpp"

namespace gpusim {

/// Reads a whole text or CSV table, with a particle in each row, into memory.
ParticleFile open_text_particles(const std::filesystem::path& file, const InputConfig& input,
                                 Remarks& remarks);

}  // namespace gpusim
