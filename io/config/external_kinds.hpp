#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/config/range.hpp"

namespace gpusim {

/// A value of external.NAME.kind, and the keys that it takes besides `centre`, `trajectory` and
/// `scale`.
struct ExternalKind {
  struct Key {
    std::string name;
    config::Range range{};
    std::optional<double> usual{};  ///< Without one, the key is required,
    bool is_optional = false;       ///< or else absent from the table's values.
  };

  std::string name;  ///< In lower case.
  std::vector<Key> keys{};

  // For the check of the energy.
  bool is_axisymmetric = false;  ///< About the z axis through its centre.
  bool is_steady = true;         ///< It changes in time only by turning at its key pattern_speed.

  std::string file_key{};  ///< A required key that names a file, if it has one.
  bool finds_centre = false;
};

/// By name. Those of the simulation add themselves before main() begins.
inline std::map<std::string, ExternalKind>& external_kinds() {
  static std::map<std::string, ExternalKind> kinds;
  return kinds;
}

}  // namespace gpusim
