#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/listed_columns.hpp"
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

std::vector<TextColumn> read_text_columns(TableReader& table) {
  std::vector<TextColumn> columns(table.head().titles.size());
  while (const Cells* cells = table.next_row()) {
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].add((*cells)[i], table.line());
  }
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
  return columns;
}

/// A line of units stands below the titles, or anywhere above the rows if it has three lengths.
bool take_units(const HeadLine& line, const TableHead& head, std::vector<std::string>& units) {
  const auto is_length = [](const std::string& word) {
    const std::optional<StatedUnit> unit = parse_unit(word);
    return unit && unit->has(length_powers);
  };
  const auto is_type_name = [](const std::string& word) {  // As in IPAC and RDB tables.
    return is_one_of(plain_name(word), {"double", "float", "real", "int", "long", "char", "float64",
                                        "float32", "int64", "n", "s", "null", ""});
  };
  const bool is_below_titles =
      head.title_line > 0 && line.number > head.title_line && !line.is_comment;
  const bool is_separated =
      head.separator != kBlanks && line.body.find(head.separator) != std::string::npos;
  for (auto& [separator, words] : readings_of(line.body, false)) {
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
  if (line.is_comment || words.empty()) return;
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
  TableReader table(stream, name, {3, {" # ", "\t# "}, are_titles, true, is_field_title});
  const TableHead& head = table.head();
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

  std::vector<TextColumn> columns = read_text_columns(table);
  const TextColumn& first = columns.front();
  if (head.has_index && (!first.fault.empty() || !first.is_integer ||
                         !std::ranges::is_sorted(first.words, std::less_equal()))) {
    refuse("{}: the rows have one value more than there are titles, and it is no index", name);
  }
  const std::int64_t rows =
      std::ssize(std::ranges::max_element(columns, {}, [](const TextColumn& column) {
                   return column.words.size();
                 })->words);
  for (const HeadLine& line : head.above) {
    if (line.number != head.title_line) check_count_line(line, head, rows, name, remarks);
  }
  if (columns.back().ends_short() && !ends_with_newline(file)) {
    remarks.doubt(
        "{}: line {} seems truncated within its last number; if it is whole, end it with a newline",
        name, table.line());
  }
  std::vector<ListedColumn> fields;
  for (std::size_t i = head.has_index ? 1 : 0; i < columns.size(); ++i) {
    const std::string& title = head.titles[i];
    const std::string where =
        name + ": column " + (title.empty() ? std::to_string(fields.size() + 1) : title);
    const auto column = std::make_shared<TextColumn>(std::move(columns[i]));
    fields.push_back(
        {title, [=] { return VectorArrays{array_of(column, where)}; }, false, preamble.units[i]});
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
