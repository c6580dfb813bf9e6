#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/particles/particle_store.hpp"
#include "sim/system/particle_system.hpp"

// Each row of the input has an I/O rank: the one whose share of the rows it is in. That rank keeps
// its id and its mass, and writes it out, wherever the particle is. Both calls are collective.

namespace gpusim {

/// Writes values for `rows` of this rank's rows, from `first` on, to staging memory.
using RowReader = std::function<void(std::int64_t first, std::int64_t rows, float* values)>;

/// Returns `width` values, 1 to 3, for each of this rank's I/O rows.
std::vector<float> gather_on_io_ranks(const ParticleSystem& system, const ParticleStore& particles,
                                      int width, const RowReader& read);

/// The ids of any rows of the input.
std::vector<std::uint64_t> ids_of(const ParticleSystem& system,
                                  std::span<const std::uint64_t> rows);

/// Calls visit(first, rows) for pieces that cover `count` rows, as often on every rank: so some
/// pieces may be empty.
void for_each_piece(const Ranks& ranks, std::int64_t count,
                    const std::function<void(std::int64_t, std::int64_t)>& visit);

inline constexpr std::int64_t kPieceRows = 1 << 20;

}  // namespace gpusim
