#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

using Cells = std::vector<std::string_view>;

inline constexpr std::size_t max_columns = 4096;  ///< Of a table in any format.

inline constexpr char kBlanks = ' ';        ///< As a separator: any run of spaces and tabs.
inline constexpr char kNoSeparator = '\n';  ///< A line is one cell.

/// Replaces `cells` by those of a line, without padding and outer quotes. Nothing separates within
/// quotes that open a cell, and blanks do not within brackets. False if a quote is left open.
bool split_row(std::string_view line, char separator, Cells& cells);

/// The cells of a line, without the empty ones at its end.
std::vector<std::string> words_of(std::string_view line, char separator);

/// A number as C, Fortran (1.5D-03, 1.5-103) or a spreadsheet with decimal commas writes it.
std::optional<double> parse_cell(std::string_view cell);

/// The three numbers of a cell such as [1, 2, 3], (1, 2, 3) or [1 2 3]; none for any other cell.
Cells vector_in(std::string_view cell);

/// A vector counts as three.
std::size_t count_numbers(const std::vector<std::string>& words);

/// Whether the cells are 1, 2, 3 and so on, bare or in brackets.
bool are_column_numbers(const std::vector<std::string>& words);

/// As in 1,250 or 12.500.
bool may_mark_thousands(std::string_view number);

/// What the numbers of a table show of its decimal mark. A line is the first such, or 0 for none.
struct DecimalMarks {
  std::int64_t point_line = 0;
  std::int64_t comma_line = 0;
  bool has_sure_point = false;  ///< One that cannot mark thousands.
  bool has_sure_comma = false;

  void observe(std::string_view number, std::int64_t line);
  /// Otherwise a number with a comma is ambiguous.
  [[nodiscard]] bool commas_are_decimal() const { return has_sure_comma && point_line == 0; }
};

}  // namespace gpusim
