#pragma once

#include <cstdint>

#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

/// Gives the particle in each slot the row first_row + slot.
void number_rows(ParticleStore& particles, std::int64_t first_row);

/// Gives the rows the global indices from `first` on, if the particles have a table of them.
void number_global_indices(ParticleStore& particles, std::int64_t first);

/// Copies the fields of the first `count` particles, between any two layouts, to the slots from
/// `first`. A thread takes a particle and stores it word by word.
void copy_particles(const ParticleStore& from, std::int64_t count, ParticleStore& to,
                    std::int64_t first = 0);

/// Copies each of the declared columns of `to` from the first slots of `from`.
void copy_declared_columns(const ParticleStore& from, ParticleStore& to);

/// Sets some members of a declared column in the slots `slots`, from what read_column() writes.
void write_column(ParticleStore& particles, const ColumnSpec& column, const Interval& members,
                  const Interval& slots, const float* values);

/// A copy of all that the particles hold.
ParticleStore in_layout(const ParticleStore& particles, const Mapping& mapping);

/// The particles in the corner of a periodic box that is 1 / `stretch` of its side, in about their
/// order. Their positions are rounded to floats. Those and the velocities are multiplied by
/// `stretch`, so that they fill the box.
ParticleStore corner_sample(const ParticleStore& particles, const MeshGeometry& mesh,
                            float stretch);

}  // namespace gpusim
