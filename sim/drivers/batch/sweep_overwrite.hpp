#pragma once

#include "io/config/sweep.hpp"

namespace gpusim {

/// Throws InputError, and removes nothing, if a member is unsound or if any reads what would be
/// removed. Call it as run_members() is called.
void check_overwrite(const Sweep& sweep);

/// Removes the files of the members' runs. Throws FolderInUse, before it removes any.
void clear_members(const Sweep& sweep);

}  // namespace gpusim
