#include "io/input/text/text_column.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "io/input/text/cells.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

bool may_separate_thousands(std::string_view cell) {
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.front() != '0' && cell.size() == comma + 4 &&
         is_whole_number(cell.substr(comma + 1));
}

}  // namespace

void TextColumn::add(std::string_view cell, std::int64_t line) {
  if (!fault_.empty()) return;
  if (is_integer_) {
    std::int64_t integer = 0;
    const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), integer);
    if (error == std::errc() && stop == cell.data() + cell.size())
      return words_->push_back(integer);
    for (std::int64_t& word : *words_)
      word = std::bit_cast<std::int64_t>(static_cast<double>(word));
    is_integer_ = false;
  }
  if (cell.empty()) return fail(fmt::format("line {}: the cell is empty", line));
  const std::optional<double> value = cell_value(cell);
  if (!value || !std::isfinite(*value)) {
    return fail(fmt::format("line {}: '{}' is not a {}number{}", line, cell.substr(0, 40),
                            value ? "finite " : "",
                            cell.find(',') == cell.npos ? "" : "; leave out marks of thousands"));
  }
  words_->push_back(std::bit_cast<std::int64_t>(*value));
  if (point_line_ == 0 && cell.find('.') != cell.npos) point_line_ = line;
  if (cell.find(',') == cell.npos) return;
  has_decimal_comma_ = has_decimal_comma_ || !may_separate_thousands(cell);
  if (comma_line_ > 0) return;
  comma_line_ = line;
  comma_cell_ = cell.substr(0, 40);
}

void TextColumn::fail(std::string fault) {
  fault_ = std::move(fault);
  words_ = std::make_shared<std::vector<std::int64_t>>();
}

bool TextColumn::counts_rows() const {
  const auto falls = [](std::int64_t a, std::int64_t b) { return b <= a; };
  return fault_.empty() && is_integer_ &&
         std::ranges::adjacent_find(*words_, falls) == words_->end();
}

NumberArray TextColumn::array(std::string where) const {
  RawLocation location;
  location.row_bytes = sizeof(std::int64_t);
  location.read = [words = words_](std::uint64_t offset, std::size_t bytes, void* destination) {
    std::memcpy(destination, &(*words)[offset / sizeof(std::int64_t)], bytes);
  };
  return {std::move(where), std::ssize(*words_), 1,
          NumberType{is_integer_ ? NumberKind::signed_integer : NumberKind::floating, 8},
          std::move(location)};
}

void check_decimal_commas(std::vector<TextColumn>& columns) {
  std::int64_t point_line = 0;
  bool has_decimal_comma = false;
  for (const TextColumn& column : columns) {
    if (!column.fault_.empty()) continue;
    if (point_line == 0) point_line = column.point_line_;
    has_decimal_comma = has_decimal_comma || column.has_decimal_comma_;
  }
  if (point_line == 0 && has_decimal_comma) return;
  for (TextColumn& column : columns) {
    if (column.comma_line_ == 0 || !column.fault_.empty()) continue;
    column.fail(fmt::format(
        "line {}: ambiguous: the comma of '{}' may mark decimals or thousands{}; write all numbers "
        "with a decimal point and no mark of thousands",
        column.comma_line_, column.comma_cell_,
        point_line > 0 ? fmt::format(", and line {} has a point", point_line) : ""));
  }
}

}  // namespace gpusim
