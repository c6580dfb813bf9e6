#pragma once

#include "io/config/sweep.hpp"
#include "io/log.hpp"

namespace gpusim {

/// After the lists were edited, gives the folder of each member that has run its new number. A
/// folder in the way gets an unused one, and nothing is removed. Throws FolderInUse, before it
/// moves any. It may start OpenMP's threads.
void renumber_folders(const Sweep& sweep, const Log& log);

}  // namespace gpusim
