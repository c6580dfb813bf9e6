#include "io/config/csv_rows.hpp"

#include <algorithm>

#include "io/text/words.hpp"

namespace gpusim::config {

bool CsvRows::at_line_end() const { return done() || rest_[0] == '\n' || rest_[0] == '\r'; }

void CsvRows::skip_padding() {
  const char* const padding = separator_ == '\t' ? " " : " \t";
  rest_.remove_prefix(std::min(rest_.find_first_not_of(padding), rest_.size()));
}

std::string_view CsvRows::next_line() {
  const std::string_view text = rest_.substr(0, rest_.find_first_of("\r\n"));
  rest_.remove_prefix(text.size());
  if (!done()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
  ++line_;
  return text;
}

std::string CsvRows::next_cell() {
  std::string cell;
  // Two quotes in a row close the quoted part, stand for one, and open the next.
  for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
    const std::size_t close = std::min(rest_.find('"', 1), rest_.size());
    const std::string_view part = rest_.substr(1, close - 1);
    cell.append(is_first ? "" : "\"").append(part);
    line_ += std::ranges::count(part, '\n');
    has_open_quote_ = close == rest_.size();
    rest_.remove_prefix(std::min(close + 1, rest_.size()));
  }
  const char ends[] = {'\r', '\n', separator_, separator_ == kBlanks ? '\t' : '\n', '\0'};
  const std::string_view bare = rest_.substr(0, rest_.find_first_of(ends));
  rest_.remove_prefix(bare.size());
  return std::string(trimmed(cell.append(bare)));
}

std::vector<std::string> CsvRows::next(std::size_t most) {
  std::vector<std::string> cells;
  skip_padding();
  while (true) {
    std::string cell = next_cell();
    if (cells.size() < most || (cells.size() == most && !cell.empty())) cells.push_back(cell);
    if (at_line_end()) break;
    rest_.remove_prefix(1);
    skip_padding();
    if (separator_ == kBlanks && at_line_end()) break;
  }
  next_line();
  return cells;
}

}  // namespace gpusim::config
