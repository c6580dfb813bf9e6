#include "io/text/table_head.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

constexpr std::string_view kSeparators = ";\t|, ";  ///< In the order in which they are tried.

/// The separators that find the most numbers in a line.
std::string best_separators(std::string_view line) {
  std::string best;
  std::size_t most = 0;
  for (const char separator : kSeparators) {
    const std::size_t numbers = count_numbers(words_of(line, separator));
    if (numbers > most) best.clear();
    most = std::max(most, numbers);
    if (numbers == most) best += separator;
  }
  return best;
}

void add_readings(std::vector<Reading>& readings, std::string_view text, bool joins_units) {
  for (const char separator : kSeparators) {
    if (text.find(separator) == text.npos) continue;
    std::vector<std::string> words;
    for (std::string& word : words_of(text, separator)) {
      const bool is_unit = separator == kBlanks && (word.starts_with('[') || word.starts_with('('));
      if (joins_units && is_unit && !words.empty()) {
        words.back() += ' ' + word;
      } else if (separator != kBlanks || !words.empty() || word != "#") {
        words.push_back(std::move(word));
      }
    }
    const auto is_separator = [](const std::string& word) {
      return is_one_of(word, {";", "|", ","});
    };
    if (words.size() > max_columns || std::ranges::any_of(words, is_separator)) continue;
    readings.push_back({separator, words});
    // Runs of tabs may only line the words up.
    if (separator == '\t' && std::erase(words, "") > 0) readings.push_back({separator, words});
  }
}

struct HeadSearch {
  std::vector<HeadLine> lines;
  const TableKind& kind;
  TableHead head{};
  std::size_t row = 0;  ///< The first, as an index of `lines`.

  [[nodiscard]] std::vector<Reading> title_readings(const HeadLine& line) const {
    if (!kind.holds_text()) return readings_of(line.body, true);
    std::vector<Reading> readings;
    if (line.body.find('\t') == std::string::npos) {
      readings.push_back({kNoSeparator, words_of(line.body, kNoSeparator)});
    }
    add_readings(readings, line.body, false);
    return readings;
  }

  /// Puts `row` below the first line of titles that `kind` knows, if there is one.
  bool find_known_titles() {
    for (row = 0; row < lines.size();) {
      const HeadLine& line = lines[row++];
      for (const Reading& titles : title_readings(line)) {
        if (!kind.are_titles(titles, line.number)) continue;
        head = {{}, line.number, 0, titles.separator, titles.words};
        return true;
      }
    }
    return false;
  }

  /// `accepts` is told whether a line has enough numbers, and whether they outnumber its words.
  bool find_row(std::size_t from, bool (*accepts)(bool enough, bool mostly)) {
    for (row = from; row < lines.size(); ++row) {
      if (lines[row].is_comment) continue;
      const auto words = words_of(lines[row].body, best_separators(lines[row].body).front());
      const std::size_t numbers = count_numbers(words);
      if (accepts(numbers >= kind.least_numbers, 2 * numbers > words.size())) return true;
    }
    return false;
  }

  /// Takes the titles if they are as many as the first row's cells, or lack only an index's.
  bool fit(std::vector<std::string> titles, const HeadLine& line) {
    for (const bool has_index : {false, true}) {
      if (has_index) titles.insert(titles.begin(), "");
      for (const char separator : best_separators(lines[row].body)) {
        Cells cells;
        split_row(lines[row].body, separator, cells);
        std::vector<std::string> words = words_of(lines[row].body, separator);
        if (separator == '\t' && std::ranges::count(titles, "") == 0) std::erase(words, "");
        if (titles.size() < words.size() || titles.size() > cells.size()) continue;
        if (has_index && !(kind.titles_are_binding && is_one_of(cells.front(), {"0", "1"})))
          continue;
        head = {{}, line.number, 0, separator, titles, has_index};
        return true;
      }
    }
    return false;
  }

  bool take_known_titles() {
    for (std::size_t line = row; line-- > 0;) {
      for (const Reading& titles : title_readings(lines[line])) {
        if (kind.are_titles(titles, lines[line].number) && fit(titles.words, lines[line]))
          return true;
      }
    }
    return false;
  }

  bool take_unknown_titles() {
    if (row == 0) return false;
    const HeadLine& line = lines[row - 1];
    if (count_numbers(words_of(line.body, likeliest_separator(lines[row].body))) > 0) return false;
    return std::ranges::any_of(title_readings(line), [&](const Reading& titles) {
      return count_numbers(titles.words) == 0 &&
             (!line.is_comment ||
              (kind.is_title && std::ranges::any_of(titles.words, kind.is_title))) &&
             fit(titles.words, line);
    });
  }

  void take_no_titles() {
    head.separator = likeliest_separator(lines[row].body);
    const std::vector<std::string> first = words_of(lines[row].body, head.separator);
    head.titles.resize(first.size());
    const std::size_t index = first.front().empty() ? 1 : 0;
    for (std::size_t column = index; column < first.size(); ++column) {
      if (first[column] != std::to_string(column - index)) return;
    }
    if (row + 1 == lines.size() || lines[row + 1].body.find('.') == std::string::npos) return;
    head.title_line = lines[row++].number;
    head.has_index = index == 1;
    head.has_column_numbers = true;
  }

  void run(const std::string& name) {
    const bool is_titled = kind.titles_are_binding && find_known_titles();
    if (kind.holds_text()) return;
    if (is_titled) {
      const bool may_be_prose = lines[row - 1].is_comment;
      if (!find_row(row, [](bool enough, bool mostly) { return enough || mostly; }) ||
          take_known_titles() ||
          (may_be_prose && !lines[row - 1].is_comment && take_unknown_titles()))
        return;
      throw InputError(fmt::format(
          "{}: the titles in line {} do not fit the {} values in line {}", name, head.title_line,
          words_of(lines[row].body, best_separators(lines[row].body).front()).size(),
          lines[row].number));
    } else if (find_row(0, [](bool enough, bool mostly) { return enough && mostly; }) ||
               find_row(0, [](bool enough, bool /*mostly*/) { return enough; })) {
      if (!take_known_titles() && !take_unknown_titles()) take_no_titles();
    }
  }
};

}  // namespace

TableHead find_table_head(std::vector<HeadLine> lines, const TableKind& kind,
                          const std::string& name) {
  HeadSearch search{std::move(lines), kind};
  search.run(name);
  if (search.row < search.lines.size()) search.head.first_row = search.lines[search.row].number;
  search.lines.resize(search.row);
  search.head.above = std::move(search.lines);
  return search.head;
}

std::vector<Reading> readings_of(std::string_view body, bool joins_units) {
  std::vector<Reading> readings;
  const std::size_t colon = body.find(": ");
  if (colon != body.npos && !is_whole_number(trimmed(body.substr(0, colon)))) {
    add_readings(readings, body.substr(colon + 1), joins_units);
  }
  add_readings(readings, body, joins_units);
  return readings;
}

char likeliest_separator(std::string_view row) {
  const std::string best = best_separators(row);
  // Tabs may only line the columns up, and commas may be decimal ones.
  const bool is_sure = best.front() == ';' || best.front() == '|';
  return is_sure || best.back() != kBlanks ? best.front() : kBlanks;
}

}  // namespace gpusim
