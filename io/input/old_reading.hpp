#pragma once

#include <string_view>

#include "io/input/remarks.hpp"
#include "io/input/storage/number_array.hpp"

// What input.old_reading does: a stored run must find the particles that it began with.

namespace gpusim::legacy {

/// `mistake` says what is read wrongly, as "the masses go unread" does.
void warn_of_old_reading(std::string_view file, std::string_view mistake, Remarks& remarks);

/// 4d7d3d9 took mpc for Mpc and myr for Myr, whoever had written them.
void read_unit_as_before(NumberArray& array, std::string_view file, Remarks& remarks);

}  // namespace gpusim::legacy
