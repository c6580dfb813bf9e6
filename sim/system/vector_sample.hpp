#pragma once

#include <vector>

#include "kernels/particles/readout.hpp"

namespace gpusim {

/// The rows of a random sample of the input's rows `among`, of which this rank has those that
/// `global_indices` lists afterwards. Each `draw` has a sample of its own.
std::vector<Row> draw_rows(const ParticleStore& particles, const Interval& among, std::int64_t size,
                           std::int64_t draw, std::vector<std::uint64_t>& global_indices);

/// A quantity of up to 4,096 particles, on every rank. They are the same in any run of as many
/// particles. It is collective.
std::vector<Vec3> sample_vectors(const Problem& whole, const ReadoutSource& source,
                                 Quantity quantity);

}  // namespace gpusim
