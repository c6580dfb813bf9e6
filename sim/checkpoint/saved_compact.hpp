#pragma once

#include <cstdint>
#include <filesystem>

#include "io/checkpoint/checkpoint_file.hpp"
#include "sim/engine/job.hpp"

// In a checkpoint, compact particles are an array for each of their words, and then their blocks'
// scales. So they go on with the same bits, in any layout.

namespace gpusim {

/// Returns the file's size.
std::uint64_t write_compact(const std::filesystem::path& file, Entries entries,
                            const ParticleStore& particles);

ParticleStore read_compact(CheckpointReader& file, const Entries& entries, const Job& job);

}  // namespace gpusim
