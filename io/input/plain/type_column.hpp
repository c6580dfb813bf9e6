#pragma once

#include <vector>

#include "io/input/storage/number_array.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

/// The particle types in a column of `count` rows. Throws InputError unless they are whole numbers
/// from 0 to 255 that ascend.
std::vector<TypeRange> type_ranges(const NumberArray& column, std::int64_t count);

}  // namespace gpusim
