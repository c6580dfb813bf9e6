#pragma once

#include <optional>

#include "io/text/table_head.hpp"

namespace gpusim {

/// What the lines above the rows say, apart from the titles.
struct Preamble {
  std::vector<std::string> units;                ///< One for each column.
  std::optional<double> gravitational_constant;  ///< From a comment "G = 43007.1".
  std::int64_t line_on_units = 0;                ///< The first other line that mentions any.
};

/// Throws InputError if a line among them is a damaged row.
Preamble read_preamble(const TableHead& head, const std::string& file);

/// Whether it names a column's data type, as in IPAC and RDB tables.
bool is_type_name(const std::string& word);

}  // namespace gpusim
