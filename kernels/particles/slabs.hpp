#pragma once

#include <algorithm>

#include "kernels/particles/problem.hpp"

// Each rank owns an even share of a mesh's planes of constant x, and the particles in a slab
// between two cuts, which at first is the same. Coordinates and node numbers stay those of the
// whole box, so a particle's cloud has the same bits on any rank.

namespace gpusim {

/// The planes that a particle needs, besides the one that its cell starts at.
struct Margin {
  int below = 0;
  int above = 0;
};

inline Margin deposit_margin(const Problem& problem) {
  return problem.order == 2 ? Margin{0, 1} : Margin{1, 2};
}

inline Margin gather_margin(const Problem& problem) {
  const int arm = problem.method == Method::treepm ? kFarGatherArm : 1;
  return {deposit_margin(problem).below + arm, deposit_margin(problem).above + arm};
}

/// This rank's own planes of a mesh.
inline MeshGeometry own_planes(const MeshGeometry& mesh, const Ranks& ranks) {
  return mesh.part(ranks.share(mesh.side));
}

/// How the ranks share one mesh, which need not be gravity's.
struct Slabs {
  Ranks ranks;
  MeshGeometry mesh;
  int gravity_side;
  Margin margin;
  SlabCuts cuts;

  Slabs(const Problem& problem, const Margin& needed) : Slabs(problem, problem.mesh, needed) {}
  Slabs(const Problem& problem, const MeshGeometry& shared, const Margin& needed)
      : ranks(problem.ranks),
        mesh(shared),
        gravity_side(problem.mesh.side),
        margin(needed),
        cuts(problem.cuts) {}

  /// The planes that a rank's particles need, not wrapped.
  [[nodiscard]] Interval touched(int rank) const {
    const Interval bins = cuts.bins(ranks, rank, gravity_side);
    const std::int64_t all = std::int64_t{gravity_side} * SlabCuts::kBinsPerCell;
    const std::int64_t first = bins.first * mesh.side / all;
    const std::int64_t end = (bins.end() * mesh.side + all - 1) / all;
    return {first - margin.below, end - first + margin.below + margin.above};
  }

  /// What this rank keeps in memory: its own planes, and the ghosts on either side.
  [[nodiscard]] MeshGeometry stored() const {
    const Interval own = ranks.share(mesh.side);
    const std::int64_t first = std::min(own.first, touched(ranks.rank).first);
    const std::int64_t count = std::max(own.end(), touched(ranks.rank).end()) - first;
    return mesh.part(count >= mesh.side ? Interval{0, mesh.side}
                                        : Interval{(first + mesh.side) % mesh.side, count});
  }
};

/// Finds the rank that a position belongs to.
struct SlabOwner {
  Ranks ranks;
  MeshGeometry mesh;
  SlabCuts cuts;

  explicit SlabOwner(const Problem& problem)
      : ranks(problem.ranks), mesh(problem.mesh), cuts(problem.cuts) {}

  [[nodiscard]] GPUSIM_HD Interval bins(int rank) const {
    return cuts.bins(ranks, rank, mesh.side);
  }
  [[nodiscard]] GPUSIM_HD int of_bin(int bin) const { return cuts.owner(ranks, bin, mesh.side); }
  GPUSIM_HD int operator()(float x) const { return of_bin(SlabCuts::bin_of(x, mesh)); }
};

/// The problem as this rank has it, with `count` particles.
inline Problem own_part(Problem whole, std::int64_t count) {
  whole.count = count;
  if (whole.ranks.are_several()) whole.mesh = Slabs(whole, gather_margin(whole)).stored();
  return whole;
}

/// The particles of a uniform box that lie in this rank's slab.
inline std::int64_t expected_count(const Problem& whole) {
  const Interval planes = whole.ranks.share(whole.mesh.side);
  return (whole.count * planes.count + whole.mesh.side - 1) / whole.mesh.side;
}

}  // namespace gpusim
