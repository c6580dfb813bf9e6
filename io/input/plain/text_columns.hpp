#pragma once

#include <bit>
#include <map>
#include <memory>

#include "io/input/particle_file.hpp"
#include "io/text/table_reader.hpp"

namespace gpusim {

/// Collects one column in 8 bytes a row: integers while all its cells are, so that long ids keep
/// every digit, and else doubles. Its first other cell ends it.
struct TextColumn {
  std::vector<std::int64_t> words;
  bool is_integer = true;
  std::string fault;  ///< Why it is no array of numbers, from "line N" on.
  DecimalMarks marks;
  std::string comma_cell;  ///< The first with a comma.
  /// Lengths without a sign: of the latest cell, and the extremes of those before it.
  std::size_t latest = 0, shortest = SIZE_MAX, longest = 0;

  [[nodiscard]] double value(std::size_t row) const {
    return is_integer ? static_cast<double>(words[row]) : std::bit_cast<double>(words[row]);
  }

  /// Whether the last cell is shorter than a program would have written it.
  [[nodiscard]] bool ends_short() const {
    return !is_integer && words.size() > 8 && shortest > 4 &&
           latest + (shortest == longest ? 0 : 3) < shortest;
  }

  void add(std::string_view cell, std::int64_t line);

  void fail(std::string why) {
    *this = {};
    fault = std::move(why);
  }
};

/// The array shares the values.
NumberArray array_of(const std::shared_ptr<TextColumn>& column, const std::string& where);

/// The rows of a table, by column.
struct TextColumns {
  std::vector<TextColumn> columns;
  /// For each column whose first cell is a vector, its three components. Its entry above is unused.
  std::map<std::size_t, std::array<TextColumn, 3>> vectors{};
  std::int64_t rows = 0;
  bool starts_with_column_numbers = false;
  std::int64_t second_block = 0;  ///< The line of its first row, if a comment announces one.
  std::string last_label{};       ///< The first cell of the last row.

  void add(const Cells& cells, std::int64_t line);

  /// Moves the values out.
  std::vector<std::shared_ptr<TextColumn>> take(std::size_t i);
};

TextColumns read_text_table(TableReader& reader);

}  // namespace gpusim
