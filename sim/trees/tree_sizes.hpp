#pragma once

#include <cstdint>
#include <string>

#include "sim/plan/plan.hpp"

// How large a run's trees will be, for its memory and its files. These estimates err high.

namespace gpusim {

/// At one time, with those that are lost and still sought.
std::int64_t most_branches(const Plan& plan);

/// Over all times.
std::int64_t most_nodes(const Plan& plan);

/// The sizes of the trees and of a cone's halos, for --dry-run.
std::string describe_trees(const Plan& plan);

}  // namespace gpusim
