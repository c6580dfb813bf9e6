#pragma once

#include "kernels/backend/fold.cuh"
#include "kernels/mesh/poisson_solver.hpp"
#include "kernels/physics/poisson.hpp"

namespace gpusim {

/// Which row of a mesh's planes, and which pair of words in it.
struct WordPair {
  int x, y, z;

  GPUSIM_HD WordPair(std::int64_t index, const MeshGeometry& mesh, int pairs_per_row) {
    const auto row = static_cast<unsigned>(index / pairs_per_row);
    x = mesh.first_plane + static_cast<int>(row / mesh.side);
    y = static_cast<int>(row % mesh.side);
    z = static_cast<int>(index - std::int64_t{row} * pairs_per_row);
  }
};

struct ConvertCells {
  DensityField field;
  MeshGeometry own;
  float mean;

  GPUSIM_HD std::array<std::uint64_t, 2> operator()(std::int64_t index) const {
    const WordPair at(index, own, own.side / 2);
    const Word low[] = {field.low_word(at.x, at.y, 2 * at.z),
                        field.low_word(at.x, at.y, 2 * at.z + 1)};
    const std::uint64_t high[] = {field.high_word(at.x, at.y, 2 * at.z),
                                  field.high_word(at.x, at.y, 2 * at.z + 1)};
    Word* words = field.words + field.mesh.index(at.x, at.y, 2 * at.z);
    for (int i = 0; i < 2; ++i)
      words[i] = as_word(with_carries(mass_excess(low[i], mean), high[i]));
    return {std::uint64_t{low[0]} + low[1], high[0] + high[1]};
  }
};

/// Turns the fixed-point masses in this rank's `own` planes into floats over the mean, and sums
/// them over all the ranks of `fold_scratch`.
inline MeshTotal convert_cells(const FoldScratch& fold_scratch, DensityField field,
                               const MeshGeometry& own, float mean, bool with_carries) {
  if (!with_carries) field.carries = {};
  const auto [low_words, carries] =
      fold_words<Fold::sum>(fold_scratch, own.stored_cells() / 2, ConvertCells{field, own, mean});
  return {low_words, carries};
}

}  // namespace gpusim
