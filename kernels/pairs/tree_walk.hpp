#pragma once

#include "kernels/pairs/tree.hpp"

namespace gpusim {

/// How the groups of targets are shared out among a GPU's warps or a CPU's threads.
enum class WalkSchedule {
  dynamic,  ///< A block for each group; on the CPU, a few groups to whichever thread is free.
  queue,    ///< As many warps as the GPU holds take one group after another.
  even      ///< As many, or the threads, take an equal run of neighbouring groups each.
};

/// Where a walk adds up its multiply-adds, on the device. Either may be null.
struct WalkTally {
  std::uint64_t* total = nullptr;
  std::uint64_t* by_bin = nullptr;  ///< Along x, as in slab_cuts.hpp.
};

struct WalkPlan {
  WalkSchedule schedule = WalkSchedule::dynamic;
  std::uint32_t* queue = nullptr;  ///< A word on the device, for that schedule.
  WalkTally tally{};
};

/// Leaves the forces or the potentials in the bodies' accelerations; in a periodic box, only the
/// share within the cutoff. Bodies whose coordinates all lie within +-`hollow` keep what they have.
void walk_tree(const Tree& tree, Wanted wanted, float hollow = 0);
void walk_tree(const Tree& tree, Wanted wanted, float hollow, const WalkPlan& plan);

}  // namespace gpusim
