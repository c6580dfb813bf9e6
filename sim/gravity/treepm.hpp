#pragma once

#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// Past this many bodies, TreePM builds its tree a slab at a time.
inline constexpr std::int64_t kMostInOneTree = std::int64_t{1} << 25U;

/// As make_gravity() makes it, but with another limit.
std::unique_ptr<Gravity> make_treepm(const GravityContext& context, std::int64_t most_in_one_tree);

}  // namespace gpusim
