#include "io/config/member_list.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <sstream>

#include <fmt/format.h>

#include "io/config/key_table.hpp"
#include "io/config/limits.hpp"
#include "io/error.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

[[noreturn]] void refuse(std::string_view origin, std::string_view problem) {
  throw InputError(one_line(fmt::format("{}: {}", origin, problem)));
}

/// "# Omega M" is omega_m.
std::string plain_title(std::string_view title) {
  std::string plain = lower_case(trimmed(plain_signs(std::string(title.substr(0, kLongestKey)))));
  plain.erase(0, plain.find_first_not_of("# "));
  std::ranges::replace_if(
      plain, [](char c) { return c == ' ' || c == '-'; }, '_');
  return plain;
}

/// Knows the header of a members file: the first line whose titles all name keys or notes.
class MemberHeader {
 public:
  std::vector<const Key*> columns;  ///< Null for notes, row numbers and those without a title.
  std::string fault;                ///< Of the line that came nearest to being the header.

  MemberHeader(const std::vector<Key>& keys, const std::string& file) : file_(file) {
    for (const Key& key : keys) {
      named_[lower_case(key.full_name())].push_back(&key);
      named_[lower_case(key.name)].push_back(&key);
      names_.push_back(key.full_name());
    }
    // Published designs give cosmological parameters by their bare names, so w0 is not King's.
    for (const Key& key : keys)
      if (key.table == "cosmology") named_[lower_case(key.name)] = {&key};
    fault = file +
            ": no header near the top; it names a key for each column, as in "
            "cosmology.omega_m,generate.seed";
  }

  bool operator()(const Reading& titles, std::int64_t line) {
    columns.clear();
    std::size_t known = 0;
    std::optional<std::string> unknown;
    std::string conflict;
    for (const std::string& title : titles.words) {
      const auto found = named_.find(plain_title(title));
      // NumPy's header begins with a '#', which elsewhere marks a column of notes.
      const bool is_note =
          title.empty() ||
          (title.starts_with('#') && (!columns.empty() || found == named_.end())) ||
          is_one_of(plain_title(title), {"member", "index", "run", "name", "label", "note", "notes",
                                         "comment", "comments", "remark", "remarks"});
      if (!is_note && found == named_.end() && !unknown) unknown = title;
      const Key* const key = is_note || found == named_.end() ? nullptr : found->second.front();
      if (key != nullptr && found->second.size() > 1) {
        conflict = fmt::format("the title {} may mean {} or {}; write it in full", in_quotes(title),
                               key->full_name(), found->second[1]->full_name());
      } else if (key != nullptr && std::ranges::count(columns, key) > 0) {
        conflict = key->full_name() + " has two columns";
      }
      known += key != nullptr ? 1 : 0;
      columns.push_back(key);
    }
    if (known > 0 && !unknown) {
      if (!conflict.empty()) refuse(fmt::format("{}:{}", file_, line), conflict);
      return true;
    }
    // The words of a heading may happen to be keys.
    if (known > most_known_ && (titles.separator != kBlanks || 2 * known >= columns.size())) {
      most_known_ = known;
      fault = fmt::format(
          "{}:{}: the title {} is no key; did you mean {}? A column of notes has a title that "
          "begins with #",
          file_, line, in_quotes(unknown->substr(0, kLongestKey)),
          nearest_key(plain_title(*unknown), names_));
    }
    return false;
  }

 private:
  const std::string& file_;
  std::map<std::string, std::vector<const Key*>> named_;  ///< With and without their tables.
  std::vector<std::string> names_;
  std::size_t most_known_ = 0;
};

/// Of the member `index`.
void check_cells(const Cells& cells, const TableHead& head, const MemberHeader& header,
                 std::size_t index, const std::string& origin) {
  for (std::size_t i = 0; i < std::max(cells.size(), head.titles.size()); ++i) {
    if (i >= cells.size()) {
      if (header.columns[i] == nullptr) continue;
      refuse(
          origin,
          fmt::format("the row ends before the column {}, or has another separator than the header",
                      head.titles[i]));
    }
    if (cells[i].size() > kLongestText) {
      refuse(origin, fmt::format("a cell is too long: the limit is {} bytes", kLongestText));
    }
    // pandas and R number the rows in a first column without a title.
    const bool is_number =
        i == 0 && is_one_of(cells[i], {std::to_string(index), std::to_string(index + 1)});
    if (!cells[i].empty() && !is_number && (i >= head.titles.size() || head.titles[i].empty())) {
      refuse(origin,
             fmt::format("column {} holds {}, and has no title{}", i + 1, in_quotes(cells[i]),
                         head.separator == ',' ? "; a value with a comma needs quotes" : ""));
    }
  }
}

bool takes_number(const Key& key) {
  const KeyType type = key.accepts.type;
  return type == KeyType::integer || type == KeyType::number || type == KeyType::duration ||
         type == KeyType::unit;
}

/// Turns the cells of one members file into values, each as its key's type suggests. Whether the
/// key takes the value is not checked.
struct MemberValues {
  bool has_semicolons;  ///< As spreadsheets write where the comma is the decimal mark.
  DecimalMarks marks{};

  [[nodiscard]] bool is_ambiguous(const Key& key, const std::string& number) const {
    if (!may_mark_thousands(number)) return false;
    if (number.find(',') != std::string::npos) return !marks.commas_are_decimal();
    return marks.has_sure_comma ||
           (!marks.has_sure_point && (has_semicolons || key.accepts.type == KeyType::integer));
  }

  [[nodiscard]] Item number(const Key& key, const std::string& cell, double real,
                            const std::string& where) const {
    const char* const end = cell.data() + cell.size();
    std::int64_t whole = 0;
    const auto [stop, error] =
        std::from_chars(cell.data() + (cell.starts_with('+') ? 1 : 0), end, whole);
    if (error == std::errc() && stop == end) return {whole, std::to_string(whole)};
    if (is_ambiguous(key, cell)) {
      refuse(where, fmt::format("{} may mean {} or {:.0f}; write the one that is meant", cell, real,
                                1000 * real));
    }
    // A spreadsheet shows a long seed as 1.23457E+11, and saves what it shows.
    if (key.accepts.type == KeyType::integer && real >= 1e11 && cell.find("E+") <= 7) {
      refuse(where, cell + " may have lost digits; write them all");
    }
    if (real != std::floor(real) || std::abs(real) > 0x1p53) return {real, fmt::format("{}", real)};
    whole = static_cast<std::int64_t>(real);
    return {whole, std::to_string(whole)};
  }

  [[nodiscard]] Item item(const Key& key, const std::string& cell, const std::string& where) const {
    if (key.accepts.is_list && cell.starts_with('[') && cell.ends_with(']')) {
      const auto is_digit = [&](std::size_t at) { return cell[at] >= '0' && cell[at] <= '9'; };
      for (std::size_t at = 1; takes_number(key) && marks.has_sure_comma && at < cell.size();
           ++at) {
        if (cell[at] != ',' || !is_digit(at - 1) || !is_digit(at + 1)) continue;
        refuse(where,
               fmt::format("a comma in {} may be a decimal one; write a list as [0.5, 1]", cell));
      }
      return {{}, "a list", false, parse_entry(cell).items};
    }
    if (const auto real = parse_cell(cell); real && takes_number(key))
      return number(key, cell, *real, where);
    const std::string word = lower_case(cell);
    if (key.accepts.type == KeyType::boolean) {
      if (is_one_of(word, {"true", "yes", "1"})) return {true, "true"};
      if (is_one_of(word, {"false", "no", "0"})) return {false, "false"};
    }
    return {key.accepts.type == KeyType::choice ? word : cell, in_quotes(cell)};
  }
};

/// Texts and paths keep their typographic signs.
std::string cell_text(const Key& key, std::string_view cell) {
  std::string text(cell);
  replace_all(text, "\"\"", "\"");
  const bool is_verbatim = key.accepts.type == KeyType::text || key.accepts.type == KeyType::path;
  return is_verbatim ? text : std::string(trimmed(plain_signs(text)));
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
  if (bytes.size() > kMostMemberFileBytes) {
    refuse(name, fmt::format("too large: the limit is {} MiB", kMostMemberFileBytes >> 20));
  }
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0")) {
    refuse(name, "a workbook or an archive, and not text; save the sheet as CSV");
  }
  std::vector<Key> keys = key_table(choices);
  keys.insert(keys.end(), more.begin(), more.end());
  MemberHeader header(keys, name);
  std::istringstream stream{std::string(bytes)};
  TableReader table(stream, name, {.are_titles = std::ref(header)});
  const TableHead& head = table.head();
  if (head.title_line == 0) throw InputError(one_line(header.fault));

  SweepAxis axis;
  std::vector<std::pair<const Key*, std::string>> texts;  // Row by row.
  MemberValues values{head.separator == ';'};
  while (const Cells* cells = table.next_row()) {
    if (std::ranges::equal(*cells, head.titles, {}, lower_case, lower_case)) continue;
    const std::string origin = fmt::format("{}:{}", name, table.line());
    check_cells(*cells, head, header, axis.rows.size(), origin);
    axis.rows.push_back({{}, origin});
    if (std::ssize(axis.rows) > kMostMembers ||
        axis.rows.size() * head.titles.size() > kMostMemberValues) {
      refuse(name,
             fmt::format("the limit is {} members, and {} cells", kMostMembers, kMostMemberValues));
    }
    for (std::size_t i = 0; i < header.columns.size(); ++i) {
      const Key* const key = header.columns[i];
      if (key == nullptr) continue;
      if (axis.rows.size() == 1) axis.keys.push_back(key->full_name());
      const std::string& text = texts.emplace_back(key, cell_text(*key, (*cells)[i])).second;
      if (takes_number(*key) && parse_cell(text)) values.marks.observe(text, table.line());
    }
  }
  if (axis.rows.empty()) refuse(name, "there is no member below the header");

  // Only all the numbers together show how each is meant.
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const auto& [key, text] = texts[i];
    SweepAxis::Row& row = axis.rows[i / axis.keys.size()];
    std::optional<Item>& value = row.values.emplace_back();
    if (!text.empty()) value = values.item(*key, text, row.origin + ": " + key->full_name());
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
