#pragma once

#include "io/input/remarks.hpp"
#include "sim/setup/setup.hpp"

namespace gpusim {

/// Tells the user what was understood: format, counts, box, time, units, and each assumption.
void log_summary(const Setup& setup, const Remarks& remarks, const Log& log);

}  // namespace gpusim
