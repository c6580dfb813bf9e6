#pragma once

#include <vector>

#include "gpusim/results.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// The shells in which the cone sees the periodic box, nearest first. Under lightcone.rotate each
/// is one box deep, so that no line of sight meets a structure twice in it; else there is only one.
/// The first is the box as it is. The others depend on nothing but their number and the box's size.
std::vector<BoxShell> box_shells(const Plan& plan);

}  // namespace gpusim
