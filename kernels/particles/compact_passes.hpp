#pragma once

#include <cstdint>

#include "kernels/particles/particle_store.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// Encodes the velocities that a gather has noted for the store's section, with the positions at
/// which it found them. Once every section is done, the store's drift must start again from zero.
void encode_kicked(ParticleStore& particles);

/// Fills whole planes of the lattice, from a block's first, with `floats` from their first slot on.
void compress(const AnyView& floats, const Interval& planes, ParticleStore& particles);

/// Those whose displacements span over half of the box, as no neighbours' do.
std::uint64_t count_torn_blocks(const ParticleStore& particles);

/// A copy in any layout of the first `side` sites along each index, stretched to fill the box.
ParticleStore compact_corner(const ParticleStore& particles, const Mapping& mapping, int side);

/// Both move one of the words of some particles, as the bits of floats.
void read_words(const ParticleStore& particles, int member, const Interval& rows, float* values);
void write_words(ParticleStore& particles, int member, const Interval& rows, const float* values);

}  // namespace gpusim
