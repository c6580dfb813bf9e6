#pragma once

#include <cstdint>

#include "kernels/particles/particle_store.hpp"

namespace gpusim {

/// Gives the particle in each slot the row first_row + slot.
void number_rows(ParticleStore& particles, std::int64_t first_row);

/// Gives the rows the origins from `first` on, if the particles have a table of them.
void number_origins(ParticleStore& particles, std::int64_t first);

/// Copies the first `count` particles, between any two layouts, to the slots from `first`. A thread
/// takes a particle and stores it word by word.
void copy_particles(const ParticleStore& from, std::int64_t count, ParticleStore& to,
                    std::int64_t first = 0);

/// Extends the positions of `to`, whose rows are the first of `from`, if those are extended.
void copy_remainders(const ParticleStore& from, ParticleStore& to);

ParticleStore in_layout(const ParticleStore& particles, const Mapping& mapping, bool with_mass);

/// The particles whose coordinates are all below `edge`, in about their order, and rounded.
ParticleStore corner_sample(const ParticleStore& particles, float edge, bool with_mass);

}  // namespace gpusim
