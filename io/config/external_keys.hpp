#pragma once

#include <string_view>
#include <vector>

#include "io/config/key.hpp"

// The tables [external.NAME], whose names and kinds the key table cannot know.

namespace gpusim::config {

/// Throws InputError on a fault in any of them.
ExternalTables read_externals(const Document& document);

/// A row for each key that any kind takes. They point into `table`, and cannot set a value.
std::vector<Key> external_keys(std::string_view table = "external.NAME");

/// Likewise for each table of the config.
std::vector<Key> external_keys(const Config& config);

/// `keys`, and those of each table of either config.
std::vector<Key> with_external_keys(std::vector<Key> keys, const Config& one, const Config& other);

}  // namespace gpusim::config
