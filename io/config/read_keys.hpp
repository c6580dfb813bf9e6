#pragma once

#include "io/config/config.hpp"
#include "io/config/document.hpp"

namespace gpusim::config {

/// Checks each key alone, and throws InputError. Whether they go together is not yet known.
Config read_keys(const Document& document, const PipelineChoices& choices);

}  // namespace gpusim::config
