#pragma once

#include <string>

#include "sim/trees/forest.hpp"

namespace gpusim {

/// The report's section, with the tree of the last catalogue's largest halo.
std::string tree_section(TreeRecord& record, const Forest& forest);

}  // namespace gpusim
