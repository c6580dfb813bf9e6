#pragma once

#include "io/config/config.hpp"
#include "io/config/document.hpp"

namespace gpusim::config {

/// Checks each key alone, and throws InputError. Whether they go together is not yet known.
/// The document `is_stored` if a run wrote it into its folder or its checkpoint.
Config read_keys(Document document, const PipelineChoices& choices, bool is_stored = false);

}  // namespace gpusim::config
