#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <map>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/old_reading.hpp"
#include "io/input/plain/column_comments.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/plain/totals_row.hpp"
#include "io/input/units/astropy_columns.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// Collects one column in 8 bytes a row: integers while all its cells are, so that long ids keep
/// every digit, and else doubles. Its first other cell ends it.
struct TextColumn {
  std::vector<std::int64_t> words;
  bool is_integer = true;
  std::string fault;  ///< Why it is no array of numbers, from "line N" on.
  DecimalMarks marks;
  std::string comma_cell;  ///< The first with a comma.
  /// Lengths without a sign: of the latest cell, and the extremes of those before it.
  std::size_t latest = 0, shortest = SIZE_MAX, longest = 0;

  [[nodiscard]] double value(std::size_t row) const {
    return is_integer ? static_cast<double>(words[row]) : std::bit_cast<double>(words[row]);
  }

  /// Whether the last cell is shorter than a program would have written it.
  [[nodiscard]] bool ends_short() const {
    return !is_integer && words.size() > 8 && shortest > 4 &&
           latest + (shortest == longest ? 0 : 3) < shortest;
  }

  void add(std::string_view cell, std::int64_t line) {
    if (!fault.empty()) return;
    if (latest > 0)
      std::tie(shortest, longest) =
          std::pair(std::min(shortest, latest), std::max(longest, latest));
    latest = cell.size() - (cell.starts_with('-') ? 1 : 0);
    if (is_integer) {
      std::int64_t integer = 0;
      const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), integer);
      if (error == std::errc() && stop == cell.data() + cell.size())
        return words.push_back(integer);
      for (std::int64_t& word : words)
        word = std::bit_cast<std::int64_t>(static_cast<double>(word));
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

  void fail(std::string why) {
    *this = {};
    fault = std::move(why);
  }
};

/// The array shares the values.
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

/// The rows of a table, by column.
struct TextTable {
  std::vector<TextColumn> columns;
  /// For each column whose first cell is a vector, its three components. Its entry above is unused.
  std::map<std::size_t, std::array<TextColumn, 3>> vectors{};
  std::int64_t rows = 0;
  bool starts_with_column_numbers = false;
  std::int64_t second_block = 0;  ///< The line of its first row, if a comment announces one.
  std::string last_label{};       ///< The first cell of the last row.

  void add(const Cells& cells, std::int64_t line) {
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
      for (std::size_t axis = 0; axis < parts.size(); ++axis)
        components[axis].add(parts[axis], line);
    }
  }

  /// Moves the values out.
  std::vector<std::shared_ptr<TextColumn>> take(std::size_t i) {
    if (!vectors.contains(i)) return {std::make_shared<TextColumn>(std::move(columns[i]))};
    std::vector<std::shared_ptr<TextColumn>> parts;
    for (TextColumn& part : vectors[i])
      parts.push_back(std::make_shared<TextColumn>(std::move(part)));
    return parts;
  }
};

TextTable read_text_table(TableReader& reader) {
  TextTable table{std::vector<TextColumn>(reader.head().titles.size())};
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

bool is_type_name(const std::string& word) {  // As in IPAC and RDB tables.
  return is_one_of(plain_name(word), {"double", "float", "real", "int", "long", "char", "float64",
                                      "float32", "int64", "n", "s", "null", ""});
}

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

/// A line of units stands below the titles, or anywhere above the rows if it has three lengths.
bool take_units(const HeadLine& line, const TableHead& head, std::vector<std::string>& units) {
  const auto is_length = [](const std::string& word) {
    const std::optional<StatedUnit> unit = parse_unit(word);
    return unit && unit->has(length_powers);
  };
  const bool is_below_titles =
      head.title_line > 0 && line.number > head.title_line && !line.is_comment;
  const bool is_separated =
      head.separator != kBlanks && line.body.find(head.separator) != std::string::npos;
  for (auto& [separator, words] : readings_of(line.body, false)) {
    if (are_column_numbers(words)) return false;
    const bool may_lack_some =
        line.text.starts_with('|') || (is_below_titles && is_separated && words.size() > 1);
    if (head.has_index && words.size() < head.titles.size()) words.insert(words.begin(), "");
    if (words.size() > head.titles.size() || (words.size() < head.titles.size() && !may_lack_some))
      continue;
    if (std::ranges::count_if(words, is_length) >= 3 ||
        (is_below_titles && units.empty() && count_numbers(words) == 0 &&
         !std::ranges::all_of(words, is_type_name))) {
      units = words;
      return true;
    }
  }
  return false;
}

/// A damaged first row must not pass for a heading.
void check_heading(const HeadLine& line, const TableHead& head, const std::string& file) {
  const std::vector<std::string> words = words_of(line.body, head.separator);
  const std::size_t numbers = count_numbers(words);
  const bool is_above_titles = line.number < head.title_line;
  const bool is_as_wide = words.size() == head.titles.size();
  if (is_above_titles
          ? is_as_wide && numbers == words.size()
          : numbers > 0 && (head.title_line > 0 || (is_as_wide && 2 * numbers > words.size()))) {
    refuse(
        "{}: line {} is no whole row of the table that starts in line {}; mend it, or mark it "
        "with #",
        file, line.number, head.first_row);
  }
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
void check_nothing_is_left_out(const TableReader& reader, const TextTable& table,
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
bool ends_with_totals(const TextTable& table, const std::vector<std::string>& titles) {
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

void check_each_row_is_a_particle(const TableReader& reader, const TextTable& table,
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

/// Those of the head, or else those that are listed above the rows.
std::vector<std::string> titles_of(const TableHead& head, const InputConfig& input,
                                   const std::string& file, Remarks& remarks) {
  const bool goes_by_number = !input.position.empty() && is_whole_number(input.position.front());
  if ((head.title_line > 0 && !head.has_column_numbers) || goes_by_number) return head.titles;
  const ColumnList list = find_column_list(head);
  if (list.line == 0) return head.titles;
  if (!input.old_reading && names_positions(list.titles, input)) return list.titles;
  remarks.doubt(
      "{}: the list of columns from line {} on is not read, and their order would be guessed; "
      "give their numbers with input.position, input.velocity and input.mass",
      file, list.line);
  return head.titles;
}

bool ends_with_newline(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const int last = stream.seekg(-1, std::ios::end).get();
  return last == '\n' || last == '\r' || last == 0;  // In UTF-16, a zero may follow.
}

/// What the lines above the rows say, apart from the titles.
struct Preamble {
  std::vector<std::string> units;                ///< One for each column.
  std::optional<double> gravitational_constant;  ///< From a comment "G = 43007.1".
  std::int64_t line_on_units = 0;                ///< The first other line that mentions any.
};

Preamble read_preamble(const TableHead& head, const std::string& file) {
  Preamble found;
  std::vector<std::string> yaml;
  std::int64_t unit_line = 0;
  for (const HeadLine& line : head.above) {
    if (line.text.starts_with("# ")) yaml.push_back(line.text.substr(2));
    if (line.number != head.title_line && take_units(line, head, found.units))
      unit_line = line.number;
  }
  found.units.resize(head.titles.size());
  for (const auto& [title, unit] : astropy_column_units(yaml)) {
    const auto column = std::ranges::find(head.titles, title);
    if (column != head.titles.end()) found.units[column - head.titles.begin()] = unit;
  }
  for (const HeadLine& line : head.above) {
    if (line.number == head.title_line || line.number == unit_line) continue;
    if (found.line_on_units == 0 && mentions_units(line.text)) found.line_on_units = line.number;
    const std::size_t sign = line.body.find_first_of("=:");
    if (!line.is_comment) {
      check_heading(line, head, file);
    } else if (sign != std::string::npos && trimmed(line.body.substr(0, sign)) == "G") {
      const std::vector<std::string> value = words_of(line.body.substr(sign + 1), kBlanks);
      if (!value.empty()) found.gravitational_constant = parse_cell(value.front());
    }
  }
  return found;
}

}  // namespace

ParticleFile open_text_particles(const std::filesystem::path& file, const InputConfig& input,
                                 Remarks& remarks) {
  const auto are_titles = [&](const Reading& titles, std::int64_t /*line*/) {
    return titles.words.size() >= 3 && count_numbers(titles.words) + 1 < titles.words.size() &&
           names_positions(titles.words, input);
  };
  const std::string name = file.string();
  std::ifstream stream(file, std::ios::binary);
  TableReader reader(stream, name,
                     {3, {" # ", "\t# "}, are_titles, true, is_field_title, input.old_reading});
  const TableHead& head = reader.head();
  if (head.first_row == 0) {
    refuse("{}: there are no particles: no line near the top{} has three numbers for a position",
           name, head.title_line > 0 ? " and below the titles" : "");
  }
  if (head.titles.size() > max_columns) {
    refuse("{}: {} columns are too many: the limit is {}; each particle needs a line of its own",
           name, head.titles.size(), max_columns);
  }
  if (head.has_column_numbers)
    remarks.note("line {} is taken for the numbers of the columns", head.title_line);
  const Preamble preamble = read_preamble(head, name);

  TextTable table = read_text_table(reader);
  const std::vector<TextColumn>& columns = table.columns;
  const TextColumn& first = columns.front();
  if (head.has_index && (!first.fault.empty() || !first.is_integer ||
                         !std::ranges::is_sorted(first.words, std::less_equal()))) {
    refuse("{}: the rows have one value more than there are titles, and it is no index", name);
  }
  const std::vector<std::string> titles = titles_of(head, input, name, remarks);
  check_nothing_is_left_out(reader, table, name, remarks);
  check_each_row_is_a_particle(reader, table, titles, name, remarks);
  if (reader.has_lost_a_row())
    legacy::warn_of_old_reading(name, "a line with an open quote is left out", remarks);
  if (columns.back().ends_short() && !ends_with_newline(file)) {
    remarks.doubt(
        "{}: line {} seems truncated within its last number; if it is whole, end it with a newline",
        name, reader.line());
  }
  std::vector<ListedColumn> fields;
  for (std::size_t i = head.has_index ? 1 : 0; i < columns.size(); ++i) {
    const std::string& title = titles[i];
    const std::string where =
        name + ": column " + (title.empty() ? std::to_string(fields.size() + 1) : title);
    const auto arrays = [where, parts = table.take(i)] {
      VectorArrays all;
      for (const auto& part : parts) all.push_back(array_of(part, where));
      return all;
    };
    fields.push_back({title, arrays, table.vectors.contains(i), preamble.units[i]});
  }
  ParticleFile particles = assign_listed_columns(std::move(fields), file, name, input, remarks);
  particles.facts.format = "text table";
  particles.facts.gravitational_constant = preamble.gravitational_constant;
  if (preamble.line_on_units > 0) {
    particles.facts.unread_units = fmt::format("{}: line {}", name, preamble.line_on_units);
  }
  return particles;
}

}  // namespace gpusim
