#pragma once

#include <optional>

#include "io/output/output_folder.hpp"
#include "sim/batch/checkpoint.hpp"

// What --resume makes of an output folder. Each function is collective, and throws InputError if
// the folder's run is not the one that the config and its input describe.

namespace gpusim {

/// Whether the run is done. It needs no device, and removes any checkpoint that was left over.
bool is_done_already(const Config& config, const Ranks& ranks);

/// The newest sound checkpoint, if there is one. It changes nothing.
std::optional<Checkpoint> find_checkpoint(const Job& job, const OutputFolder& folder,
                                          const Log& log);

/// The checkpoint's particles, once those of the input are known to be what they were.
ParticleStore resume_particles(const Checkpoint& checkpoint, const Job& job, const Log& log);

}  // namespace gpusim
