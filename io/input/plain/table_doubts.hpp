#pragma once

#include <string>
#include <vector>

#include "io/input/plain/assign_columns.hpp"

// Signs, in any format, that a table's numbers are not one state of its particles.

namespace gpusim {

/// astropy adds a column NAME.mask to one that has missing values, and to no other.
void doubt_masked_values(const ColumnSource& source, const std::vector<TableEntry>& used,
                         Remarks& remarks);

/// A column of times shows several epochs if the first id comes back at another time. Without ids,
/// it does if each time has as many rows as every other.
void doubt_several_epochs(const ColumnSource& source, const ParticleBlock& block, Remarks& remarks);

/// For an array without titles that was picked from among others: only its name can say that it
/// holds positions and velocities, and not orbital elements or a tensor.
void doubt_phase_space(const std::string& file, const std::string& array, Remarks& remarks);

}  // namespace gpusim
