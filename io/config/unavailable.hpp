#pragma once

#include "io/config/document.hpp"

namespace gpusim::config {

/// Some tables are reserved for features that this version lacks. Throws InputError if
/// the document asks for one, and removes keys that only switch a feature off (false or 0).
void remove_unavailable(Document& document);

}  // namespace gpusim::config
