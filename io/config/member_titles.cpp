#include "io/config/member_titles.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/config/limits.hpp"
#include "io/error.hpp"
#include "io/text/text_table.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

constexpr int kMostLinesAbove = 100;
constexpr std::size_t kMostColumns = 256;
constexpr std::size_t kLongestLine = 1 << 16;

/// "# Omega M" is omega_m.
std::string plain_title(std::string_view title) {
  title = title.substr(0, kLongestKey);
  const bool is_ascii = std::ranges::all_of(title, [](char c) { return (c & 0x80) == 0; });
  std::string plain = lower_case(is_ascii ? std::string(title) : plain_lines(title).front());
  plain.erase(0, plain.find_first_not_of("# '"));
  plain.erase(plain.find_last_not_of(" '") + 1);
  std::ranges::replace_if(
      plain, [](char c) { return c == ' ' || c == '-'; }, '_');
  return plain;
}

bool is_label(std::string_view plain) {
  return is_one_of(plain, {"member", "index", "run", "name", "label", "note", "notes", "comment",
                           "comments", "remark", "remarks"});
}

/// One line under one separator.
struct Reading {
  std::vector<MemberColumn> columns;
  int known = 0;
  std::optional<std::string> unknown{};  ///< The first title that names no key.
  std::string fault{};                   ///< Of titles that do.
};

class TitleReader {
 public:
  explicit TitleReader(const std::vector<Key>& keys) {
    for (const Key& key : keys) {
      named_[lower_case(key.full_name())].push_back(&key);
      named_[lower_case(key.name)].push_back(&key);
      names_.push_back(key.full_name());
    }
    // Published designs give cosmological parameters by their bare names, so w0 is not King's.
    for (const Key& key : keys)
      if (key.table == "cosmology") named_[lower_case(key.name)] = {&key};
  }

  [[nodiscard]] Reading read(std::string_view line, char separator) const {
    Reading reading;
    for (const std::string& title : CsvRows(line, separator).next(kMostColumns)) {
      // NumPy's header begins with a '#', which elsewhere marks a column of notes.
      const bool is_first = reading.columns.empty();
      if (is_first && title == "#" && separator == CsvRows::kBlanks) continue;
      const std::string plain = plain_title(title);
      const bool is_note = title.starts_with('#') && (!is_first || !named_.contains(plain));
      reading.columns.push_back({title});
      if (!title.empty() && !is_note && !is_label(plain)) name_last_column(reading, plain);
    }
    return reading;
  }

  [[nodiscard]] std::string describe_unknown(const std::string& title) const {
    return fmt::format(
        "the title {} is no key; did you mean {}? A column of notes has a title "
        "that begins with #",
        in_quotes(title.substr(0, kLongestKey)), nearest_key(plain_title(title), names_));
  }

 private:
  void name_last_column(Reading& reading, const std::string& plain) const {
    MemberColumn& column = reading.columns.back();
    const auto found = named_.find(plain);
    if (found == named_.end()) {
      if (!reading.unknown) reading.unknown = column.title;
      return;
    }
    ++reading.known;
    const std::vector<const Key*>& keys = found->second;
    if (keys.size() > 1) {
      reading.fault =
          fmt::format("the title {} may mean {} or {}; write it in full", in_quotes(column.title),
                      keys[0]->full_name(), keys[1]->full_name());
    } else if (std::ranges::count(reading.columns, keys[0], &MemberColumn::key) > 0) {
      reading.fault = keys[0]->full_name() + " has two columns";
    }
    column.key = keys[0];
  }

  std::map<std::string, std::vector<const Key*>> named_;  ///< With and without their tables.
  std::vector<std::string> names_;
};

}  // namespace

MemberTitles find_member_titles(std::string_view text, const std::vector<Key>& keys,
                                const std::string& name) {
  const TitleReader reader(keys);
  Reading nearest;
  std::size_t nearest_line = 0;
  CsvRows lines(text, CsvRows::kNone);
  for (int tried = 0; tried <= kMostLinesAbove && !lines.done();) {
    const std::size_t number = lines.line();
    const std::string_view line = lines.next_line().substr(0, kLongestLine);
    if (trimmed(line).empty()) continue;
    ++tried;
    for (const char separator : {CsvRows::kNone, ',', ';', '\t', '|', CsvRows::kBlanks}) {
      if (separator != CsvRows::kNone && line.find(separator) == std::string_view::npos) continue;
      // A tab at either end would pass for padding.
      if (separator == CsvRows::kNone && line.find('\t') != std::string_view::npos) continue;
      Reading reading = reader.read(line, separator);
      if (reading.known > 0 && !reading.unknown) {
        if (reading.fault.empty()) {
          return {reading.columns, separator, CsvRows(lines.rest(), separator, lines.line())};
        }
        throw InputError(one_line(fmt::format("{}:{}: {}", name, number, reading.fault)));
      }
      // The words of a heading may happen to be keys.
      const bool is_nearer =
          reading.known > nearest.known &&
          (separator != CsvRows::kBlanks || 2 * reading.known >= std::ssize(reading.columns));
      if (is_nearer) {
        nearest = std::move(reading);
        nearest_line = number;
      }
    }
  }
  if (nearest.known > 0) {
    throw InputError(one_line(
        fmt::format("{}:{}: {}", name, nearest_line, reader.describe_unknown(*nearest.unknown))));
  }
  throw InputError(
      fmt::format("{}: no header in the first {} lines; it names a key for each column, "
                  "as in cosmology.omega_m,generate.seed",
                  name, kMostLinesAbove));
}

}  // namespace gpusim::config
