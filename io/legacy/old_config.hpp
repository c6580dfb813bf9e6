#pragma once

#include <map>
#include <string>
#include <vector>

namespace gpusim::legacy {

/// A config's values by "table.key": the first of a list, and text in lower case without quotes.
using KeyTexts = std::map<std::string, std::string>;

/// What makes a config of an earlier release one of today's.
struct ConfigUpgrade {
  std::vector<std::string> dropped;  ///< Keys and tables to take out, if they are there.
  /// Each "table.key=value". It holds where the key applies to the run and is then left out.
  std::vector<std::string> defaults;
};

/// A config `is_stored` if a run wrote it into its folder or its checkpoint. Any other is old only
/// if it says so. Throws InputError.
ConfigUpgrade upgrade_config(const KeyTexts& keys, bool is_stored);

}  // namespace gpusim::legacy
