#include "io/config/member_list.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "io/config/key_table.hpp"
#include "io/config/limits.hpp"
#include "io/config/member_cells.hpp"
#include "io/config/member_titles.hpp"
#include "io/error.hpp"
#include "io/text/text_encoding.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

[[noreturn]] void refuse(std::string_view origin, std::string_view problem) {
  throw InputError(one_line(fmt::format("{}: {}", origin, problem)));
}

struct TextRow {
  std::string origin;
  std::vector<std::string> cells;  ///< One for each column.
};

std::string member_text(std::string_view bytes, const std::string& name) {
  if (bytes.size() > kMostMemberFileBytes) {
    refuse(name, fmt::format("too large: the limit is {} MiB", kMostMemberFileBytes >> 20));
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    refuse(name, "a workbook or an archive, and not text; save the sheet as CSV");
  }
  std::string text = as_utf8(bytes);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.ends_with('\x1a')) text.pop_back();  // The end of a DOS file.
  if (text.find('\0') != std::string::npos) refuse(name, "not text");
  return text;
}

/// A spreadsheet's #N/A or #DIV/0! is none.
bool is_comment(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(",;| \t\r\n"));
  const bool is_error = word.size() >= 3 && word[1] >= 'A' && word[1] <= 'Z' &&
                        std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
  return word.starts_with('#') && !is_error;
}

bool repeats_titles(const std::vector<std::string>& cells, const MemberTitles& titles) {
  return std::ranges::equal(cells, titles.columns, {}, lower_case,
                            [](const MemberColumn& column) { return lower_case(column.title); });
}

void check_cells(const TextRow& row, const MemberTitles& titles, std::size_t index) {
  const std::vector<MemberColumn>& columns = titles.columns;
  const char* const hint = titles.separator == ',' ? "; a value with a comma needs quotes" : "";
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string& cell = row.cells[i];
    if (cell.size() > kLongestText) {
      refuse(row.origin, fmt::format("a cell is too long: the limit is {} bytes", kLongestText));
    }
    // pandas and R number the rows in a first column without a title.
    const bool is_number =
        i == 0 && (cell == std::to_string(index) || cell == std::to_string(index + 1));
    if (!cell.empty() && !is_number && (i == columns.size() || columns[i].title.empty())) {
      refuse(row.origin,
             fmt::format("column {} holds {}, and has no title{}", i + 1, in_quotes(cell), hint));
    }
  }
  for (std::size_t i = row.cells.size(); i < columns.size(); ++i) {
    if (columns[i].key == nullptr) continue;
    refuse(row.origin, fmt::format("the row ends before the column {}, or has another separator "
                                   "than the header",
                                   columns[i].title));
  }
}

std::vector<TextRow> read_rows(MemberTitles& titles, const std::string& name) {
  const std::vector<MemberColumn>& columns = titles.columns;
  std::vector<TextRow> rows;
  for (CsvRows& below = titles.below; !below.done();) {
    const std::size_t line = below.line();
    const std::size_t start = below.rest().find_first_not_of(" \t,;|");
    if (start == std::string_view::npos) break;
    const char first = below.rest()[start];
    if (first == '\n' || first == '\r' || is_comment(below.rest())) {
      below.next_line();
      continue;
    }
    std::vector<std::string> cells = below.next(columns.size());
    if (below.has_open_quote()) refuse(fmt::format("{}:{}", name, line), "a quote is not closed");
    if (std::ranges::all_of(cells, &std::string::empty) || repeats_titles(cells, titles)) continue;
    rows.push_back({fmt::format("{}:{}", name, line), std::move(cells)});
    check_cells(rows.back(), titles, rows.size() - 1);
    if (std::ssize(rows) > kMostMembers || rows.size() * columns.size() > kMostMemberValues) {
      refuse(name,
             fmt::format("the limit is {} members, and {} cells", kMostMembers, kMostMemberValues));
    }
    rows.back().cells.resize(columns.size());
  }
  if (rows.empty()) refuse(name, "there is no member below the header");
  return rows;
}

}  // namespace

SweepAxis members_in_config(const Entry& list) {
  SweepAxis axis{{}, {}, list.folder};
  for (const Item& member : list.items) {
    if (!member.fields) {
      refuse(list.origin,
             R"(sweep.members: expected a CSV file's name, or a list of tables, as in )"
             R"([{generate.seed = 1}, {generate.seed = 2}])");
    }
    SweepAxis::Row& row = axis.rows.emplace_back();
    row.origin = fmt::format("{} (member {} of the list)", list.origin, axis.rows.size() - 1);
    for (const Item& field : *member.fields) {
      const std::size_t column = std::ranges::find(axis.keys, field.name) - axis.keys.begin();
      if (column == axis.keys.size()) axis.keys.push_back(field.name);
      if (axis.keys.size() > 2 * fixed_keys().size())
        refuse(row.origin, "more keys than there are");
      row.values.resize(axis.keys.size());
      row.values[column] = field;
    }
  }
  for (SweepAxis::Row& row : axis.rows) row.values.resize(axis.keys.size());
  if (axis.keys.empty()) refuse(list.origin, "sweep.members: no member has a key");
  return axis;
}

SweepAxis parse_member_file(std::string_view bytes, const std::string& name,
                            const PipelineChoices& choices, const std::vector<Key>& more) {
  const std::string text = member_text(bytes, name);
  std::vector<Key> keys = key_table(choices);
  keys.insert(keys.end(), more.begin(), more.end());
  MemberTitles titles = find_member_titles(text, keys, name);
  const std::vector<TextRow> rows = read_rows(titles, name);

  SweepAxis axis;
  for (const TextRow& row : rows) axis.rows.push_back({{}, row.origin});
  MemberCells cells(titles.separator);
  for (std::size_t i = 0; i < titles.columns.size(); ++i) {
    if (titles.columns[i].key == nullptr) continue;
    for (const TextRow& row : rows) cells.observe(*titles.columns[i].key, row.cells[i]);
  }
  for (std::size_t i = 0; i < titles.columns.size(); ++i) {
    const Key* const key = titles.columns[i].key;
    if (key == nullptr) continue;
    axis.keys.push_back(key->full_name());
    for (std::size_t member = 0; member < rows.size(); ++member) {
      const std::string& cell = rows[member].cells[i];
      std::optional<Item>& value = axis.rows[member].values.emplace_back();
      try {
        if (!cell.empty()) value = cells.item(*key, cell);
      } catch (const InputError& fault) {
        refuse(rows[member].origin, axis.keys.back() + ": " + fault.what());
      }
    }
  }
  return axis;
}

SweepAxis read_member_file(const std::filesystem::path& file, const PipelineChoices& choices,
                           const std::vector<Key>& more) {
  std::ifstream stream(file, std::ios::binary);
  std::string bytes(kMostMemberFileBytes + 1, '\0');
  stream.read(bytes.data(), std::ssize(bytes));
  if (!stream.is_open() || stream.bad()) {
    refuse("sweep.members", fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  }
  bytes.resize(stream.gcount());
  SweepAxis axis = parse_member_file(bytes, file.string(), choices, more);
  axis.folder = file.parent_path();
  return axis;
}

}  // namespace gpusim::config
