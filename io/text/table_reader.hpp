#pragma once

#include "io/text/line_reader.hpp"
#include "io/text/table_head.hpp"

namespace gpusim {

/// Streams a text table, as people, programs and spreadsheets write them. It finds the comments,
/// the titles and the cells, and leaves their meaning to its user. Throws InputError.
class TableReader {
 public:
  /// The stream must be able to rewind. Messages call the table `name`.
  TableReader(std::istream& stream, std::string name, TableKind kind);

  [[nodiscard]] const TableHead& head() const { return head_; }

  /// The next row's cells, which are valid until the next call; null at the end. A row of numbers
  /// has one for each title. A row of text may have any number.
  const Cells* next_row();
  /// Where the latest row starts.
  [[nodiscard]] std::int64_t line() const { return line_; }
  /// The first comment so far that would be a whole row if its mark began a name, as in #2; or 0.
  /// A space after the mark makes it a comment for sure.
  [[nodiscard]] std::int64_t line_like_a_row() const { return line_like_a_row_; }
  /// The comments between the latest row and the one before it, without their marks.
  [[nodiscard]] const std::vector<std::string>& comments() const { return comments_; }
  /// Whether TableKind::reads_as_before has cost a row.
  [[nodiscard]] bool has_lost_a_row() const { return has_lost_a_row_; }

 private:
  struct Line {
    std::string_view text;
    std::string_view body;
    bool is_comment;
  };

  std::optional<Line> next_line();
  [[nodiscard]] bool holds_a_row_before_quotes(std::string_view line) const;
  std::string_view with_quotes_closed(std::string_view start);
  void examine_comment(std::string_view text, std::int64_t number);
  void require_decoded(std::string_view text) const;
  bool split(std::string_view row, char separator);
  void split_numbers(std::string_view row);
  void split_text(std::string_view row);

  std::string name_;
  TableKind kind_;
  LineReader lines_;
  TableHead head_;
  std::string row_;  ///< Holds a row that differs from its line.
  Cells cells_;
  std::int64_t line_ = 0;
  std::int64_t line_like_a_row_ = 0;
  std::vector<std::string> comments_;
  bool has_lost_a_row_ = false;
  bool is_total_ = false;  ///< The latest row is labelled so.
};

}  // namespace gpusim
