#pragma once

#include "io/config/sweep.hpp"
#include "io/log.hpp"
#include "io/output/ensemble.hpp"
#include "io/output/sweep_table.hpp"

namespace gpusim {

/// Groups the members that `table` shows as done and that have power spectra, and averages those.
/// A member whose spectra cannot be read is left out with a warning.
Ensembles gather_ensembles(const Sweep& sweep, const SweepTable& table, const Log& log);

}  // namespace gpusim
