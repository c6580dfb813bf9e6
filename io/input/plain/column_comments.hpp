#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/text/table_head.hpp"

// What the comments of a text table say about its columns.

namespace gpusim {

/// Names that stand one to a line above the rows: "1 m", "Column 2: x [pc]", "3-5: velocity", or a
/// journal's byte-by-byte description.
struct ColumnList {
  std::int64_t line = 0;            ///< The first that names a field; 0 if there is no such list.
  std::vector<std::string> titles;  ///< One for each column, or none if the list does not fit.
};

ColumnList find_column_list(const TableHead& head);

/// Whether a comment between two rows gives titles or a time, so that another block follows.
bool starts_a_block(const std::string& comment, std::size_t columns);

}  // namespace gpusim
