#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

/// The lines of a text in UTF-8, UTF-16 or an 8-bit code, with any line ending. Only ASCII is kept
/// as it is: typographic spaces and minus signs become plain ones, and other characters '?'.
std::vector<std::string> plain_lines(std::string_view bytes);

/// The cells of a line whose separator is a semicolon, a tab, a bar, a comma or spaces, without
/// quotes and padding. Empty cells are kept, but for those at the end.
std::vector<std::string> split_cells(std::string_view line);

/// Whether a cell begins as a number does, or is NaN or infinity.
bool looks_numeric(std::string_view cell);

/// A number as C, Fortran (1.5D-03, 1.5-103) or a spreadsheet with decimal commas writes it.
std::optional<double> parse_cell(std::string cell);

}  // namespace gpusim
