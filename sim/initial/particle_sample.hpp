#pragma once

#include <array>
#include <vector>

#include "kernels/backend/mpi/ranks.hpp"
#include "sim/initial/phase_space_source.hpp"

namespace gpusim {

using Vectors = std::vector<std::array<double, 3>>;

// Of up to 2^16 of `count` particles, in runs that are spread over the input, in the run's units.
// `unit` is any typical value. Both are collective, and give the same on every rank and for any
// number of them.

Vectors sample_positions(PhaseSpaceSource& source, std::int64_t count, const Ranks& ranks,
                         double unit);
Vectors sample_velocities(PhaseSpaceSource& source, std::int64_t count, const Ranks& ranks,
                          double unit);

/// The row of the `index`th of those.
std::int64_t sampled_row(std::int64_t count, std::int64_t index);

/// Of the wave with `waves` to the box, along the axis where it is weakest: 1 on a perfect lattice.
/// It takes every `stride`th position.
double wave_amplitude(const Vectors& positions, double box, int waves, std::size_t stride = 1);

}  // namespace gpusim
