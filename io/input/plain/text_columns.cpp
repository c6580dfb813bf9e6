#include "io/input/plain/text_columns.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include "io/input/fault.hpp"
#include "io/input/plain/column_comments.hpp"

namespace gpusim {
namespace {

/// Whether the cells count up by 1 from a small number, perhaps after the cell of a name.
bool may_number_columns(const Cells& cells) {
  const std::size_t first = parse_cell(cells.front()) ? 0 : 1;
  if (cells.size() <= first + 3) return false;
  const auto counts_from = [&](std::size_t start) {
    for (std::size_t i = first; i < cells.size(); ++i) {
      if (cells[i] != std::to_string(start + i - first)) return false;
    }
    return true;
  };
  return counts_from(0) || counts_from(1) || counts_from(2) ||
         are_column_numbers({cells.begin(), cells.end()});
}

}  // namespace

void TextColumn::add(std::string_view cell, std::int64_t line) {
  if (!fault.empty()) return;
  if (latest > 0)
    std::tie(shortest, longest) = std::pair(std::min(shortest, latest), std::max(longest, latest));
  latest = cell.size() - (cell.starts_with('-') ? 1 : 0);
  if (is_integer) {
    std::int64_t integer = 0;
    const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), integer);
    if (error == std::errc() && stop == cell.data() + cell.size()) return words.push_back(integer);
    for (std::int64_t& word : words) word = std::bit_cast<std::int64_t>(static_cast<double>(word));
    is_integer = false;
  }
  if (cell.empty()) return fail(fmt::format("line {}: the cell is empty", line));
  const std::optional<double> value = parse_cell(cell);
  if (!value || !std::isfinite(*value)) {
    return fail(fmt::format("line {}: '{}' is not a {}number{}", line, cell.substr(0, 40),
                            value ? "finite " : "",
                            cell.find(',') == cell.npos ? "" : "; leave out marks of thousands"));
  }
  words.push_back(std::bit_cast<std::int64_t>(*value));
  marks.observe(cell, line);
  if (marks.comma_line == line) comma_cell = cell.substr(0, 40);
}

NumberArray array_of(const std::shared_ptr<TextColumn>& column, const std::string& where) {
  if (!column->fault.empty()) refuse("{}, {}", where, column->fault);
  RawLocation location;
  location.row_bytes = sizeof(std::int64_t);
  location.read = [column](std::uint64_t offset, std::size_t bytes, void* destination) {
    std::memcpy(destination, &column->words[offset / sizeof(std::int64_t)], bytes);
  };
  const NumberKind kind = column->is_integer ? NumberKind::signed_integer : NumberKind::floating;
  return {where, std::ssize(column->words), 1, NumberType{kind, 8}, std::move(location)};
}

void TextColumns::add(const Cells& cells, std::int64_t line) {
  last_label = cells.front();
  if (rows++ == 0) {
    starts_with_column_numbers = may_number_columns(cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!vector_in(cells[i]).empty()) vectors[i];
    }
  }
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].add(cells[i], line);
  for (auto& [i, components] : vectors) {
    const Cells parts = vector_in(cells[i]);
    if (parts.empty() && components[0].fault.empty())
      components[0].fail(
          fmt::format("line {}: '{}' is not three numbers", line, cells[i].substr(0, 80)));
    for (std::size_t axis = 0; axis < parts.size(); ++axis) components[axis].add(parts[axis], line);
  }
}

std::vector<std::shared_ptr<TextColumn>> TextColumns::take(std::size_t i) {
  if (!vectors.contains(i)) return {std::make_shared<TextColumn>(std::move(columns[i]))};
  std::vector<std::shared_ptr<TextColumn>> parts;
  for (TextColumn& part : vectors[i])
    parts.push_back(std::make_shared<TextColumn>(std::move(part)));
  return parts;
}

TextColumns read_text_table(TableReader& reader) {
  TextColumns table{std::vector<TextColumn>(reader.head().titles.size())};
  while (const Cells* cells = reader.next_row()) {
    for (const std::string& comment : reader.comments()) {
      if (table.second_block == 0 && starts_a_block(comment, cells->size()))
        table.second_block = reader.line();
    }
    table.add(*cells, reader.line());
  }
  std::vector<TextColumn>& columns = table.columns;
  DecimalMarks all;
  for (const TextColumn& column : columns) {
    if (all.point_line == 0) all.point_line = column.marks.point_line;
    all.has_sure_comma |= column.marks.has_sure_comma;
  }
  for (TextColumn& column : columns) {
    if (column.marks.comma_line == 0 || all.commas_are_decimal()) continue;
    column.fail(fmt::format(
        "line {}: ambiguous: the comma of '{}' may mark decimals or thousands{}; write all numbers "
        "with a decimal point and no mark of thousands",
        column.marks.comma_line, column.comma_cell,
        all.point_line > 0 ? fmt::format(", and line {} has a point", all.point_line) : ""));
  }
  return table;
}

}  // namespace gpusim
