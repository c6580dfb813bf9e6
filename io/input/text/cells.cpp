#include "io/input/text/cells.hpp"

#include <charconv>
#include <string>

#include "io/text/text_table.hpp"

namespace gpusim {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

std::string_view unquoted(std::string_view cell) {
  cell = trim_blanks(cell);
  const bool is_quoted = cell.size() >= 2 && cell.front() == cell.back() &&
                         (cell.front() == '"' || cell.front() == '\'');
  return is_quoted ? trim_blanks(cell.substr(1, cell.size() - 2)) : cell;
}

}  // namespace

std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

void split_row(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  const bool by_blanks = separator == ' ';
  if (separator == '|' && trim_blanks(line).starts_with('|')) line = trim_blanks(line).substr(1);
  std::size_t begin = 0;
  const auto end_cell = [&](std::size_t end) {
    if (!by_blanks || end > begin) cells.push_back(unquoted(line.substr(begin, end - begin)));
    begin = end + 1;
  };
  bool in_quotes = false;
  int brackets = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter >= '-' && letter <= '9') continue;
    if (letter == '"') in_quotes = !in_quotes;
    if (in_quotes) continue;
    if (letter == '(' || letter == '[') ++brackets;
    if ((letter == ')' || letter == ']') && brackets > 0) --brackets;
    if (by_blanks ? is_blank(letter) && brackets == 0 : letter == separator) end_cell(at);
    if (letter == '#' && at > 0 && is_blank(line[at - 1]) && line.substr(at).starts_with("# ")) {
      line = line.substr(0, at);
    }
  }
  end_cell(line.size());
}

std::optional<std::string_view> comment_in(std::string_view line) {
  line = trim_blanks(line);
  if (line.empty() || (line.front() >= '-' && line.front() <= '9' && !line.starts_with("//"))) {
    return std::nullopt;
  }
  // A spreadsheet's error in the first cell makes no comment of the row.
  for (const char* error : {"#N/A", "#DIV/0", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}) {
    if (line.starts_with(error)) return std::nullopt;
  }
  if (line.starts_with("\"#")) line.remove_prefix(1);
  const std::size_t text = line.find_first_not_of("#%!/\\");
  if (text == 0) return std::nullopt;
  return text == line.npos ? "" : line.substr(text);
}

bool is_blank_row(std::string_view line) {
  return line.find_first_not_of(" \t,;|\"-=+:") == line.npos || line.starts_with("```");
}

std::optional<double> cell_value(std::string_view cell) {
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  if (error == std::errc() && stop == cell.data() + cell.size()) return value;
  return parse_cell(std::string(cell));
}

}  // namespace gpusim
