#pragma once

#include <cstdint>

#include "sim/gravity/pipeline.hpp"
#include "sim/setup/scales.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// Loads or generates the particles, in the pipeline's layout and the input's order. Among several
/// ranks it is collective, and for a run each gets those of its slab. Throws InputError on a bad
/// value.
ParticleStore make_particles(const Setup& setup, const Scales& scales, const Problem& problem,
                             const Pipeline& pipeline, Device& device, StageClock& clock,
                             const Log& log, Purpose purpose);

/// Likewise from `saved`, whose values are in internal units already, with the input's masses.
ParticleStore restore_particles(PhaseSpaceSource& saved, const Setup& setup, const Scales& scales,
                                const Problem& problem, const Pipeline& pipeline, Device& device);

/// How many particles either makes room for on this rank, in a uniform box.
std::int64_t starting_capacity(const Setup& setup, const Problem& problem);

/// What either takes on the device at most, the particles included.
std::uint64_t initial_state_bytes(const Setup& setup, const Problem& problem,
                                  const Mapping& mapping);

/// Finds every fault that make_particles would, and keeps no particle.
void check_particles(const Setup& setup, const Scales& scales, const Log& log);

/// This rank's part of hash_particles() of the input as it is loaded. It keeps no particle.
std::uint64_t hash_input(const Setup& setup, const Scales& scales);

}  // namespace gpusim
