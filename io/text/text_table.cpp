#include "io/text/text_table.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "io/text/text_encoding.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// '\0' for a character that is dropped.
char plain_character(char32_t code) {
  constexpr char32_t byte_order_mark = 0xFEFF;
  constexpr char32_t zero_width_space = 0x200B;
  constexpr char32_t end_of_file = 0x1A;
  if (code == byte_order_mark || code == zero_width_space || code == end_of_file) return '\0';
  if (code == 0xA0 || code == 0x202F || (code >= 0x2000 && code <= 0x200A)) return ' ';
  if (code == 0x2212 || code == 0x2013) return '-';
  if (code == '\t' || code == '\n' || code == '\r') return static_cast<char>(code);
  return code >= ' ' && code < 0x7F ? static_cast<char>(code) : '?';
}

std::vector<std::string> split_at(std::string_view line, std::string_view separators) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (!quoted && separators.find(letter) != std::string_view::npos) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) {
    cell.erase(0, cell.find_first_not_of(" \t'"));
    cell.erase(cell.find_last_not_of(" \t'") + 1);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

std::vector<std::string> plain_lines(std::string_view bytes) {
  std::vector<std::string> lines(1);
  char previous = '\0';
  for (const char32_t code : code_points(bytes)) {
    const char letter = plain_character(code);
    if (letter == '\r' || (letter == '\n' && previous != '\r')) {
      lines.emplace_back();
    } else if (letter != '\n' && letter != '\0') {
      lines.back() += letter;
    }
    previous = letter;
  }
  return lines;
}

std::vector<std::string> split_cells(std::string_view line) {
  if (line.find_first_of(";|") != std::string_view::npos) return split_at(line, ";|");
  std::vector<std::string> words = split_at(line, " \t");
  std::erase(words, "");
  const bool numeric = std::any_of(words.begin(), words.end(), looks_numeric);
  // Between numbers that spaces separate, a comma with digits on both sides belongs to its number.
  const auto has_loose_comma = [](const std::string& word) {
    const std::size_t comma = word.find(',');
    return comma != std::string::npos && (comma == 0 || !is_digit(word[comma - 1]) ||
                                          !is_digit(word[comma + 1]) || word.find('.') < comma);
  };
  if (line.find(',') != std::string_view::npos &&
      (words.size() == 1 || std::any_of(words.begin(), words.end(), has_loose_comma))) {
    return split_at(line, ",");
  }
  // A title such as "k (h/Mpc)" has spaces in it, if tabs separate the titles.
  if (!numeric && line.find('\t') != std::string_view::npos) {
    words = split_at(line, "\t");
    std::erase(words, "");
  }
  return words;
}

bool looks_numeric(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of("+-.,");
  return first != std::string_view::npos &&
         (is_digit(cell[first]) || is_one_of(plain_name(cell), {"nan", "inf", "infinity"}));
}

std::optional<double> parse_cell(std::string cell) {
  if (cell.starts_with('+')) cell.erase(cell.begin());
  std::replace(cell.begin(), cell.end(), ',', '.');
  std::replace_if(
      cell.begin(), cell.end(), [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');
  // Fortran drops the letter to make room for an exponent of three digits.
  const std::size_t sign = cell.find_first_of("+-", 1);
  if (sign != std::string::npos && sign + 4 == cell.size() && is_digit(cell[sign - 1]) &&
      cell.find('.') < sign) {
    cell.insert(sign, 1, 'e');
  }
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto [stop, error] = std::from_chars(cell.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace gpusim
