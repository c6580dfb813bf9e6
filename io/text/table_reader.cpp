#include "io/text/table_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/text/encoding.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

// The titles and the first row must lie within both.
constexpr std::size_t kMostHeadLines = 5000;
constexpr std::size_t kMostHeadBytes = 1 << 19;

constexpr std::size_t kLongestQuotedRow = 1 << 14;  ///< In bytes, of one that spans lines.

/// The length of the #N/A, #DIV/0! or #WERT! that `text` begins with, or 0.
std::size_t spreadsheet_error_length(std::string_view text) {
  if (!text.starts_with('#')) return 0;
  const std::string_view word =
      text.substr(0, text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?", 1));
  const bool has_name = word.size() >= 3 && word[1] >= 'A';
  return has_name && (word.find_first_of("/!?") != word.npos || word == "#NV") ? word.size() : 0;
}

/// What follows the mark of a comment line: #, %, !, slashes or a backslash.
std::optional<std::string_view> comment_in(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with("\"#")) line.remove_prefix(1);
  const std::size_t text = std::min(line.find_first_not_of("#%!/\\"), line.size());
  if (text == 0 || spreadsheet_error_length(line) > 0) return std::nullopt;
  return line.substr(text);
}

std::string_view without_remark(std::string_view line, const std::vector<std::string_view>& marks) {
  const auto may_occur = [&](std::string_view mark) {
    return line.find(trimmed(mark)) != line.npos;
  };
  if (std::ranges::none_of(marks, may_occur)) return line;
  bool in_quotes = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    at += spreadsheet_error_length(line.substr(at));
    const std::string_view rest = line.substr(at);
    in_quotes ^= rest.starts_with('"');
    const auto is_next = [&](std::string_view mark) { return rest.starts_with(mark); };
    if (!in_quotes && std::ranges::any_of(marks, is_next)) return line.substr(0, at);
  }
  return line;
}

bool has_odd_quotes(std::string_view text) {
  return text.find('"') != text.npos && std::ranges::count(text, '"') % 2 == 1;
}

/// A quote that opens a cell counts, and a mark of inches does not.
bool leaves_quote_open(std::string_view line) {
  Cells cells;
  const auto is_left_open = [&](char separator) { return !split_row(line, separator, cells); };
  return has_odd_quotes(line) && std::ranges::any_of(std::string_view(";\t|, "), is_left_open);
}

}  // namespace

TableReader::TableReader(std::istream& stream, std::string name, TableKind kind)
    : name_(std::move(name)), kind_(std::move(kind)), lines_(stream, name_) {
  std::vector<HeadLine> top;
  for (std::size_t bytes = 0; top.size() < kMostHeadLines && bytes < kMostHeadBytes;) {
    const std::optional<Line> line = next_line();
    if (!line) break;
    top.push_back(
        {lines_.number(), std::string(line->text), std::string(line->body), line->is_comment});
    bytes += line->text.size();
  }
  head_ = find_table_head(std::move(top), kind_, name_);
  for (const HeadLine& line : head_.above) {
    if (line.is_comment && line.number > head_.title_line) examine_comment(line.text, line.number);
  }
  lines_.rewind();
  const std::int64_t last_above = head_.above.empty() ? 0 : head_.above.back().number;
  while (lines_.number() < last_above && lines_.next()) continue;
}

/// It passes over lines of nothing but separators, and the rules and fences around numbers.
std::optional<TableReader::Line> TableReader::next_line() {
  while (std::optional<std::string_view> text = lines_.next()) {
    Line line{*text, *text, false};
    if (kind_.holds_text()) {
      if (text->find_first_not_of(" \t,;|") == text->npos) continue;
      line.is_comment = text->starts_with('#') && comment_in(*text);
    } else {
      if (!lines_.is_ascii()) text = row_ = plain_signs(std::string(*text));
      if (text->find_first_not_of(" \t,;|\"-=+:") == text->npos || text->starts_with("```"))
        continue;
      const std::optional<std::string_view> comment = comment_in(*text);
      line = {*text, without_remark(comment.value_or(*text), kind_.remark_marks),
              comment.has_value()};
      if (!comment && kind_.reads_as_before) {
        if (has_odd_quotes(line.body) && !holds_a_row_before_quotes(line.body)) {
          has_lost_a_row_ = true;
          continue;
        }
      } else if (!comment && leaves_quote_open(line.body)) {
        line.text = with_quotes_closed(*text);
        line.body = without_remark(line.text, kind_.remark_marks);
      }
      const std::string_view drawn = trimmed(line.body);
      if (drawn.starts_with('|') && drawn.ends_with('|')) line.body = drawn.substr(1);
      line.is_comment |= line.body.find_first_not_of(" \t,;|\"") == line.body.npos;
    }
    if (!line.is_comment) require_decoded(line.body);
    return line;
  }
  return std::nullopt;
}

bool TableReader::holds_a_row_before_quotes(std::string_view line) const {
  line = line.substr(0, line.find('"'));
  return count_numbers(words_of(line, likeliest_separator(line))) >= kind_.least_numbers;
}

/// Joins the lines of a row of numbers that has a line break in a quoted cell.
std::string_view TableReader::with_quotes_closed(std::string_view start) {
  const std::int64_t first = lines_.number();
  std::string row(start);
  for (bool is_open = true; is_open;) {
    const std::optional<std::string_view> more = lines_.next();
    // A stray quote must not swallow the rows below it.
    if (!more || row.size() > kLongestQuotedRow || holds_a_row_before_quotes(*more))
      throw InputError(fmt::format("{}: line {}: a quote is not closed", name_, first));
    row.append(" ").append(*more);
    is_open = !has_odd_quotes(*more);
  }
  return row_ = plain_signs(std::move(row));
}

void TableReader::examine_comment(std::string_view text, std::int64_t number) {
  if (line_like_a_row_ > 0 || kind_.holds_text() || comment_in(text).value_or(" ").starts_with(' '))
    return;
  Cells cells;
  split_row(text, head_.separator, cells);
  std::vector<std::string> words = words_of(text, head_.separator);
  const std::size_t width = head_.titles.size();
  if (words.empty() || words.size() > width || cells.size() < width) return;
  words.front() = "1";
  if (count_numbers(words) > kind_.least_numbers && !are_column_numbers(words))
    line_like_a_row_ = number;
}

void TableReader::require_decoded(std::string_view text) const {
  if (lines_.is_ascii() || text.find(kUndecoded) == text.npos) return;
  throw InputError(fmt::format("{}: line {}: {}", name_, lines_.number(), kNotUnicode));
}

const Cells* TableReader::next_row() {
  comments_.clear();
  while (const std::optional<Line> row = next_line()) {
    if (row->is_comment) {
      comments_.emplace_back(row->body);
      examine_comment(row->text, lines_.number());
      continue;
    }
    line_ = lines_.number();
    kind_.holds_text() ? split_text(row->body) : split_numbers(row->body);
    if (std::ranges::all_of(cells_, &std::string_view::empty)) continue;
    const std::string_view label = cells_.front();
    is_total_ = label.size() <= 6 && is_one_of(plain_name(label), {"total", "totals", "sum"});
    return &cells_;
  }
  if (is_total_ && !kind_.reads_as_before) {
    throw InputError(fmt::format(
        "{}: line {} looks like a spreadsheet's row of totals; remove it, or give it another name",
        name_, line_));
  }
  return nullptr;
}

/// False if a quote is left open.
bool TableReader::split(std::string_view row, char separator) {
  const bool is_closed = split_row(row, separator, cells_);
  while (cells_.size() > head_.titles.size() && cells_.back().empty()) cells_.pop_back();
  return is_closed;
}

void TableReader::split_numbers(std::string_view row) {
  const std::size_t width = head_.titles.size();
  split(row, head_.separator);
  const std::size_t found = cells_.size();
  if (found == width) return;
  // A row may be lined up with several tabs, or typed in with another separator.
  if (head_.separator == '\t' && std::erase(cells_, "") > 0 && cells_.size() == width) return;
  if (head_.separator == '\t' || found == 1) split(row, likeliest_separator(row));
  if (cells_.size() == width) return;
  throw InputError(fmt::format("{}: line {} has {} values, but the table has {} columns", name_,
                               line_, cells_.size(), width));
}

void TableReader::split_text(std::string_view row) {
  for (row_ = row; !split(row_, head_.separator);) {
    const std::optional<std::string_view> more = lines_.next();
    if (!more || row_.size() > kLongestQuotedRow) {
      throw InputError(fmt::format("{}:{}: a quote is not closed", name_, line_));
    }
    require_decoded(*more);
    row_.append("\n").append(*more);
  }
}

}  // namespace gpusim
