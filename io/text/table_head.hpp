#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/cells.hpp"

namespace gpusim {

/// A line's cells under one separator.
struct Reading {
  char separator;
  std::vector<std::string> words;
};

struct HeadLine {
  std::int64_t number = 0;
  std::string text;
  std::string body;  ///< Without a comment's mark, a remark or a left border.
  bool is_comment = false;
};

/// What a user of the reader knows of its tables.
struct TableKind {
  /// So many numbers make a line a row. With 0 the cells may be any text: they keep every sign,
  /// only # starts a comment, quotes may span lines, and the rows begin right below the titles.
  std::size_t least_numbers = 0;
  std::vector<std::string_view> remark_marks{};  ///< Each ends the cells of a line.
  /// Whether these are the titles that the user needs.
  std::function<bool(const Reading&, std::int64_t line)> are_titles;
  /// Such titles are the header wherever they stand, and the rows must fit them. Otherwise they may
  /// be words of a sentence, and count only if they fit.
  bool titles_are_binding = true;
  /// Whether a word shows a comment to be titles, though not the needed ones. It may be empty.
  std::function<bool(const std::string&)> is_title{};
  /// As earlier versions did, keep a row of totals and lose a row whose name has an odd quote.
  bool reads_as_before = false;

  [[nodiscard]] bool holds_text() const { return least_numbers == 0; }
};

/// What the top of a table says of the rest. A line's number is 0 if there is no such line.
struct TableHead {
  std::vector<HeadLine> above;  ///< All before the first row, but for blank ones.
  std::int64_t title_line = 0;
  std::int64_t first_row = 0;
  char separator = kBlanks;
  std::vector<std::string> titles;  ///< One for each column; empty where it has none.
  bool has_index = false;           ///< The first column counts the rows, as pandas and R write it.
  bool has_column_numbers = false;  ///< The titles were 0, 1, 2, as pandas writes an array's.
};

/// Finds the titles, the first row and the separator among a text's first lines:
/// 1. The first row is the first line that is mostly numbers, or below titles has enough of them.
/// 2. The separator is one of those that find the most numbers in it.
/// 3. The titles are the lowest line above it that is as wide and that `kind` knows, or else the
///    line right above it, if that is as wide and has no number.
/// Throws InputError, which begins with `name`, if binding titles do not fit.
TableHead find_table_head(std::vector<HeadLine> lines, const TableKind& kind,
                          const std::string& name);

/// Each way to read a line as titles or units: by any separator, with and without a lead-in such as
/// "columns:". With `joins_units`, a word in brackets stays with the one before it.
std::vector<Reading> readings_of(std::string_view body, bool joins_units);

/// The separator of a row that no titles speak for.
char likeliest_separator(std::string_view row);

}  // namespace gpusim
