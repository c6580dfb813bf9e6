#include "io/config/member_cells.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/text/text_table.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool takes_number(const Key& key) {
  const KeyType type = key.accepts.type;
  return type == KeyType::integer || type == KeyType::number || type == KeyType::duration ||
         type == KeyType::unit;
}

/// With typographic spaces and minus signs as plain ones.
std::string plain(const std::string& cell) {
  if (std::ranges::all_of(cell, [](char letter) { return (letter & 0x80) == 0; })) return cell;
  const std::vector<std::string> lines = plain_lines(cell);
  return lines.size() == 1 ? std::string(trimmed(lines.front())) : cell;
}

/// As 1,250 or 12.500.
bool may_be_thousands(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t mark = number.find_first_of(".,");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number[0] != '0' &&
         std::ranges::count_if(number, is_digit) + 1 == std::ssize(number);
}

bool has_comma_between_digits(std::string_view text) {
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] == ',' && is_digit(text[at - 1]) && is_digit(text[at + 1])) return true;
  }
  return false;
}

Item whole_item(std::int64_t whole) { return {whole, std::to_string(whole)}; }

}  // namespace

void MemberCells::observe(const Key& key, const std::string& cell) {
  const std::string text = plain(cell);
  if (!takes_number(key) || may_be_thousands(text) || !parse_cell(text)) return;
  has_decimal_point_ = has_decimal_point_ || text.find('.') != std::string::npos;
  has_decimal_comma_ = has_decimal_comma_ || text.find(',') != std::string::npos;
}

bool MemberCells::is_ambiguous(const Key& key, const std::string& number) const {
  if (!may_be_thousands(number)) return false;
  if (number.find(',') != std::string::npos) return !has_decimal_comma_ || has_decimal_point_;
  if (has_decimal_comma_) return true;
  return !has_decimal_point_ && (has_semicolons_ || key.accepts.type == KeyType::integer);
}

std::optional<Item> MemberCells::number(const Key& key, const std::string& cell) const {
  const char* const end = cell.data() + cell.size();
  std::int64_t whole = 0;
  const auto [stop, error] =
      std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, whole);
  if (error == std::errc() && stop == end && !cell.starts_with("+-")) return whole_item(whole);

  const std::optional<double> real = parse_cell(cell);
  if (!real) return std::nullopt;
  if (is_ambiguous(key, cell)) {
    throw InputError(fmt::format("{} may mean {} or {:.0f}; write the one that is meant", cell,
                                 *real, 1000 * *real));
  }
  // A spreadsheet shows a long seed as 1.23457E+11, and saves what it shows.
  if (key.accepts.type == KeyType::integer && *real >= 1e11 && cell.find("E+") <= 7) {
    throw InputError(fmt::format("{} may have lost digits; write them all", cell));
  }
  if (*real == std::floor(*real) && std::abs(*real) <= 0x1p53) {
    return whole_item(static_cast<std::int64_t>(*real));
  }
  return Item{*real, fmt::format("{}", *real)};
}

Item MemberCells::item(const Key& key, const std::string& cell) const {
  const KeyType type = key.accepts.type;
  const std::string text = takes_number(key) ? plain(cell) : cell;
  if (key.accepts.is_list && text.starts_with('[') && text.ends_with(']')) {
    if (takes_number(key) && has_decimal_comma_ && has_comma_between_digits(text)) {
      throw InputError(
          fmt::format("a comma in {} may be a decimal one; write a list as [0.5, 1]", text));
    }
    return {{}, "a list", false, parse_entry(text).items};
  }
  if (takes_number(key)) {
    if (auto found = number(key, text)) return *found;
  }
  const std::string word = lower_case(plain(cell));
  if (type == KeyType::boolean) {
    if (word == "true" || word == "yes" || word == "1") return {true, "true"};
    if (word == "false" || word == "no" || word == "0") return {false, "false"};
  }
  return {type == KeyType::choice && word.find('?') == std::string::npos ? word : cell,
          in_quotes(cell)};
}

}  // namespace gpusim::config
