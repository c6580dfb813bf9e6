#pragma once

#include "io/config/config.hpp"
#include "io/config/document.hpp"

namespace gpusim::config {

/// Throws InputError where keys that are each valid do not go together. Times and cosmology may
/// come from the input file, so they are checked once it is open.
void check_consistency(const Config& config, const Document& document);

}  // namespace gpusim::config
