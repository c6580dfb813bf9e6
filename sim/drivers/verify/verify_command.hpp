#pragma once

#include "sim/drivers/commands/commands.hpp"

namespace gpusim {

/// Runs the config and a tighter twin, or what is left of them, and measures the run's errors.
/// Unless it is to `overwrite`, it goes on from what the folders hold.
Status verify_command(const Config& config, bool overwrite, bool is_dry_run, std::ostream& out,
                      const Log& log, const Ranks& ranks);

}  // namespace gpusim
