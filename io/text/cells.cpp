#include "io/text/cells.hpp"

#include <algorithm>

#include "io/text/words.hpp"

namespace gpusim {
namespace {

std::string_view unquoted(std::string_view cell) {
  cell = trimmed(cell);
  const bool is_quoted = cell.size() >= 2 && cell.front() == cell.back() &&
                         (cell.front() == '"' || cell.front() == '\'');
  return is_quoted ? trimmed(cell.substr(1, cell.size() - 2)) : cell;
}

}  // namespace

bool split_row(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  const bool by_blanks = separator == kBlanks;
  std::size_t begin = 0;
  int quotes = 0;  // In this cell, if one opens it.
  int brackets = 0;
  const auto end_cell = [&](std::size_t end) {
    if (!by_blanks || end > begin) cells.push_back(unquoted(line.substr(begin, end - begin)));
    begin = end + 1;
    quotes = 0;
  };
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (letter >= '-' && letter <= '9') continue;
    if (letter == '"' &&
        (quotes > 0 || at == 0 || line.find_last_not_of(" \t", at - 1) + 1 <= begin))
      ++quotes;
    if (quotes % 2 == 1) continue;
    if (letter == '(' || letter == '[') ++brackets;
    if ((letter == ')' || letter == ']') && brackets > 0) --brackets;
    if (by_blanks ? (letter == ' ' || letter == '\t') && brackets == 0 : letter == separator)
      end_cell(at);
  }
  const bool is_closed = quotes % 2 == 0;
  end_cell(line.size());
  return is_closed;
}

std::vector<std::string> words_of(std::string_view line, char separator) {
  Cells cells;
  split_row(line, separator, cells);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return {cells.begin(), cells.end()};
}

std::optional<double> parse_cell(std::string_view cell) {
  if (const std::optional<double> value = parse_number(cell)) return value;
  std::string text(cell.substr(cell.starts_with('+') ? 1 : 0));
  for (char& letter : text) {
    if (letter == ',') letter = '.';
    if (letter == 'D' || letter == 'd') letter = 'e';
  }
  // Fortran drops the letter to make room for an exponent of three digits.
  const std::size_t sign = text.find_first_of("+-", 1);
  if (sign != text.npos && sign + 4 == text.size() && text.find('.') < sign &&
      is_whole_number(text.substr(sign - 1, 1))) {
    text.insert(sign, 1, 'e');
  }
  return parse_number(text);
}

Cells vector_in(std::string_view cell) {
  if (!(cell.starts_with('[') && cell.ends_with(']')) &&
      !(cell.starts_with('(') && cell.ends_with(')')))
    return {};
  Cells parts;
  split_row(cell.substr(1, cell.size() - 2), cell.find(',') == cell.npos ? kBlanks : ',', parts);
  const auto is_number = [](std::string_view part) { return parse_number(part).has_value(); };
  return parts.size() == 3 && std::ranges::all_of(parts, is_number) ? parts : Cells{};
}

std::size_t count_numbers(const std::vector<std::string>& words) {
  std::size_t numbers = 0;
  for (const std::string& word : words) {
    // The comma of "1, 2" is a separator.
    numbers += !word.ends_with(',') && parse_cell(word) ? 1 : vector_in(word).size();
  }
  return numbers;
}

bool are_column_numbers(const std::vector<std::string>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string number = std::to_string(i + 1);
    if (!is_one_of(words[i], {number, '(' + number + ')', '[' + number + ']'})) return false;
  }
  return words.size() > 1;
}

bool may_mark_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  if (number.size() < 5 || number.size() > 7 || number.front() == '0') return false;
  const std::size_t mark = number.size() - 4;
  return (number[mark] == '.' || number[mark] == ',') && is_whole_number(number.substr(0, mark)) &&
         is_whole_number(number.substr(mark + 1));
}

void DecimalMarks::observe(std::string_view number, std::int64_t line) {
  const auto look_for = [&](char mark, std::int64_t& first_line, bool& is_sure) {
    if (is_sure || number.find(mark) == number.npos) return;
    if (first_line == 0) first_line = line;
    is_sure = !may_mark_thousands(number);
  };
  look_for('.', point_line, has_sure_point);
  look_for(',', comma_line, has_sure_comma);
}

}  // namespace gpusim
