#pragma once

#include "io/config/config.hpp"
#include "io/config/document.hpp"

namespace gpusim::config {

/// Reads the config.toml of zoom.parent. It gives a zoom its box, units and cosmology, and the
/// defaults of its end and its halos. Throws InputError.
void take_from_parent(Config& config, const Document& document);

}  // namespace gpusim::config
