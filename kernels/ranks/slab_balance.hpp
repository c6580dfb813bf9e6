#pragma once

#include <optional>
#include <vector>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"

namespace gpusim {

/// The bins of slab_cuts.hpp, or 0 where the slabs stay even.
inline std::int64_t balanced_bins(const Problem& problem) {
  const Ranks& ranks = problem.ranks;
  const bool balances =
      problem.balances_slabs && ranks.are_several() && ranks.count <= SlabCuts::kMostRanks;
  return balances ? std::int64_t{problem.mesh.side} * SlabCuts::kBinsPerCell : 0;
}

/// Of all ranks, in each bin. Both are counts and not times, so the cuts repeat from run to run.
struct SlabLoad {
  std::vector<std::uint64_t> particles;
  std::vector<std::uint64_t> work;  ///< In multiply-adds.
};

/// `pair_work` is this rank's, on the device, or null. It is collective.
SlabLoad measure_load(const Problem& whole, const ParticleStore& particles,
                      const std::uint64_t* pair_work);

/// Those that leave the busiest rank the least work, if that saves it the share `least_gain`.
std::optional<SlabCuts> better_cuts(const Problem& whole, const SlabLoad& load,
                                    double least_gain = 0.1);

}  // namespace gpusim
