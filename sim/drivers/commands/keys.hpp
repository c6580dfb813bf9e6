#pragma once

#include <ostream>

namespace gpusim {

/// Prints the key table.
void keys_command(bool as_json, std::ostream& out);

}  // namespace gpusim
