#include "io/input/plain/row_doubts.hpp"

#include <algorithm>
#include <fstream>

#include "io/input/old_reading.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/field_names.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/plain/preamble.hpp"
#include "io/input/plain/totals_row.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// Whether the first column may hold names, and not a field.
bool starts_with_labels(const TableHead& head) {
  return head.title_line > 0 && !is_field_title(head.titles.front());
}

/// Whether a line below the titles gives the columns' numbers, types or units. Any other may be a
/// particle whose values are missing.
bool describes_columns(const HeadLine& line, const TableHead& head) {
  const auto is_stated = [](const std::string& word) { return parse_unit(word).has_value(); };
  const auto is_physical = [](const std::string& word) {
    const std::optional<StatedUnit> unit = parse_unit(word);
    return unit && unit->value && unit->value->powers != UnitPowers{};
  };
  const auto is_bracketed = [](const std::string& word) {
    return word.empty() || word.starts_with('(') || word.starts_with('[');
  };
  return std::ranges::any_of(readings_of(line.body, false), [&](const Reading& reading) {
    const std::vector<std::string>& words = reading.words;
    if (words.size() < std::min<std::size_t>(3, head.titles.size())) return false;
    const bool is_named = starts_with_labels(head) && is_stated(words.front());
    const bool is_as_wide = words.size() == head.titles.size();
    return std::ranges::all_of(words, is_type_name) || std::ranges::all_of(words, is_bracketed) ||
           std::any_of(words.begin() + 1, words.end(), is_physical) ||
           (is_as_wide && !is_named && std::ranges::any_of(words, is_stated));
  });
}

/// Many programs begin with the number of particles, alone or with the time.
void check_count_line(const HeadLine& line, const TableHead& head, std::int64_t rows,
                      const std::string& file, Remarks& remarks) {
  const std::vector<std::string> words = words_of(line.body, head.separator);
  if (words.empty()) return;
  const double count = is_whole_number(words[0]) ? parse_cell(words[0]).value_or(0) : 0;
  if (count == static_cast<double>(rows)) return;
  if (count > static_cast<double>(rows) && count_numbers(words) == words.size()) {
    remarks.doubt(
        "{}: line {} announces {} particles, but there are {} rows, so the file is truncated; if "
        "it is no count, mark it with #",
        file, line.number, words[0], rows);
  } else if (line.number > head.title_line && count_numbers(words) > 1) {
    remarks.doubt("{}: line {} is no whole row, and would be left out; mend it, or mark it with #",
                  file, line.number);
  }
}

/// Every line that is no comment must be a row, or be known for something else.
void check_nothing_is_left_out(const TableReader& reader, const TextColumns& table,
                               const std::string& file, Remarks& remarks) {
  const TableHead& head = reader.head();
  std::vector<double> lone_numbers;
  for (const HeadLine& line : head.above) {
    if (line.number == head.title_line || line.is_comment) continue;
    check_count_line(line, head, table.rows, file, remarks);
    const std::vector<std::string> words = words_of(line.body, head.separator);
    const std::size_t numbers = count_numbers(words);
    if (words.size() == 1 && numbers == 1) lone_numbers.push_back(parse_cell(words[0]).value_or(0));
    if (line.number < head.title_line
            ? words.size() == head.titles.size() && numbers >= 3 && 2 * numbers > words.size()
            : head.title_line > 0 && !describes_columns(line, head)) {
      remarks.doubt(
          "{}: line {} is no whole row, and would be left out; mend it, or mark it with #", file,
          line.number);
    }
  }
  const auto rows = static_cast<double>(table.rows);
  const bool counts_a_part = !lone_numbers.empty() && lone_numbers[0] >= 2 &&
                             std::ranges::count(lone_numbers, rows) == 0 &&
                             (rows == 2 * lone_numbers[0] || rows == 3 * lone_numbers[0]);
  if (head.title_line == 0 && (lone_numbers.size() > 3 || counts_a_part)) {
    remarks.doubt(
        "{}: by the numbers above line {}, the fields stand in blocks, one below the other; write "
        "a row for each particle, or mark those lines with #",
        file, head.first_row);
  }
  const bool has_labels = starts_with_labels(head) || !table.columns.front().fault.empty();
  if (reader.line_like_a_row() > 0 && has_labels && !head.has_index) {
    remarks.doubt(
        "{}: line {} may be a row whose name begins as a comment does, and would be left out; "
        "change the name, or put a space after the mark if it is a comment",
        file, reader.line_like_a_row());
  }
  const auto has_fractions = [](const TextColumn& column) { return !column.is_integer; };
  if (table.starts_with_column_numbers && std::ranges::any_of(table.columns, has_fractions)) {
    remarks.doubt(
        "{}: line {} may number the columns, and would be read as a particle; mark it with #, or "
        "write 1.0 if it is one",
        file, head.first_row);
  }
}

/// It goes by the columns of the known fields, or by all if the positions have no known titles.
bool ends_with_totals(const TextColumns& table, const std::vector<std::string>& titles) {
  const bool is_titled = names_positions(titles, {});
  TotalsRow totals;
  const auto compare = [&](const TextColumn& column) {
    if (column.words.empty()) return;
    TotalsRow::Sum above;
    for (std::size_t row = 0; row + 1 < column.words.size(); ++row) above.add(column.value(row));
    totals.add_column(above, column.value(column.words.size() - 1));
  };
  for (std::size_t i = 0; i < titles.size(); ++i) {
    if (is_titled && !is_field_title(titles[i])) continue;
    const TextColumn& column = table.columns[i];
    const bool may_be_id = is_titled ? is_name_of(PlainField::id, split_title(titles[i]).label)
                                     : i == 0 && column.is_integer;
    if (!may_be_id) compare(column);
    if (!table.vectors.contains(i)) continue;
    for (const TextColumn& component : table.vectors.at(i)) compare(component);
  }
  return totals.is_likely(table.rows, table.last_label);
}

void check_each_row_is_a_particle(const TableReader& reader, const TextColumns& table,
                                  const std::vector<std::string>& titles, const std::string& file,
                                  Remarks& remarks) {
  if (table.second_block > 0) {
    remarks.doubt(
        "{}: by the comment above line {}, another block of fields or another time starts there; "
        "write one row for each particle, or remove the comment if these are further particles",
        file, table.second_block);
  }
  if (ends_with_totals(table, titles)) {
    remarks.doubt(
        "{}: line {} looks like a row of totals; remove it, or set input.check_values = false if "
        "it is a particle",
        file, reader.line());
  }
}

bool ends_with_newline(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const int last = stream.seekg(-1, std::ios::end).get();
  return last == '\n' || last == '\r' || last == 0;  // In UTF-16, a zero may follow.
}

}  // namespace

void doubt_rows(const TableReader& reader, const TextColumns& table,
                const std::vector<std::string>& titles, const std::filesystem::path& file,
                Remarks& remarks) {
  const std::string name = file.string();
  check_nothing_is_left_out(reader, table, name, remarks);
  check_each_row_is_a_particle(reader, table, titles, name, remarks);
  if (reader.has_lost_a_row())
    legacy::warn_of_old_reading(name, "a line with an open quote is left out", remarks);
  if (table.columns.back().ends_short() && !ends_with_newline(file)) {
    remarks.doubt(
        "{}: line {} seems truncated within its last number; if it is whole, end it with a newline",
        name, reader.line());
  }
}

}  // namespace gpusim
