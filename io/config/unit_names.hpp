#pragma once

#include <optional>
#include <string>

#include "io/config/key_reader.hpp"

namespace gpusim::config {

enum class Dimension { length, mass, velocity };

/// A unit in cgs, from a number or from a name such as "kpc/h" or "1e10 Msun". A "/h" changes
/// nothing, because the lengths and masses of a comoving run are always in units of 1/h.
std::optional<double> read_unit(KeyReader& keys, const std::string& key, Dimension dimension);

}  // namespace gpusim::config
