#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/backend/mpi/ranks.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

/// Where along x each rank's particles begin, in bins of a sixteenth of a cell of gravity's mesh. A
/// halo may be narrower than a cell. The default is the ranks' even shares of the planes.
class SlabCuts {
 public:
  static constexpr int kBinsPerCell = 16;
  static constexpr int kMostRanks = 256;  ///< More keep even slabs.

  SlabCuts() = default;

  /// The first bin of each rank, and the end of the last; or nothing.
  explicit SlabCuts(std::span<const int> starts) : count_(static_cast<int>(starts.size())) {
    std::ranges::copy(starts, starts_);
  }

  [[nodiscard]] std::vector<int> starts() const { return {starts_, starts_ + count_}; }
  bool operator==(const SlabCuts&) const = default;

  GPUSIM_HD static int bin_of(float x, const MeshGeometry& mesh) {
    return wrapped(static_cast<int>(x * mesh.cells_per_length * kBinsPerCell), mesh.side);
  }

  /// For bins up to a box outside it.
  GPUSIM_HD static int wrapped(int bin, int side) {
    const int bins = side * kBinsPerCell;
    return bin < 0 ? bin + bins : bin >= bins ? bin - bins : bin;
  }

  [[nodiscard]] GPUSIM_HD Interval bins(const Ranks& ranks, int rank, int side) const {
    if (count_ > 0) return {starts_[rank], starts_[rank + 1] - starts_[rank]};
    const Interval planes = ranks.share(side, rank);
    return {planes.first * kBinsPerCell, planes.count * kBinsPerCell};
  }

  [[nodiscard]] GPUSIM_HD int owner(const Ranks& ranks, int bin, int side) const {
    if (count_ == 0) return ranks.owner<unsigned>(bin / kBinsPerCell, side);
    int rank = ranks.rank;
    while (bin < starts_[rank]) --rank;
    while (bin >= starts_[rank + 1]) ++rank;
    return rank;
  }

 private:
  int count_ = 0;
  int starts_[kMostRanks + 1] = {};
};

}  // namespace gpusim
