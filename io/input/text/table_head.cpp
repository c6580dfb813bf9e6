#include "io/input/text/table_head.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/plain/listed_columns.hpp"
#include "io/input/text/cells.hpp"
#include "io/input/units/astropy_columns.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

using Words = std::vector<std::string>;

/// A line's cells under one separator, without the empty ones at its end.
Words words_of(std::string_view line, char separator) {
  Cells cells;
  split_row(line, separator, cells);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return {cells.begin(), cells.end()};
}

std::size_t count_numbers(const Words& words) {
  return std::ranges::count_if(words,
                               [](const auto& word) { return cell_value(word).has_value(); });
}

/// The separators that find the most numbers in a line, and how many.
std::pair<std::string, std::size_t> best_separators(std::string_view line) {
  std::pair<std::string, std::size_t> best;
  for (const char separator : cell_separators) {
    const std::size_t numbers = count_numbers(words_of(line, separator));
    if (numbers > best.second) best = {"", numbers};
    if (numbers == best.second) best.first += separator;
  }
  return best;
}

/// Each way to read a line as titles or units: by any separator, and without a lead-in such as
/// "columns:". A unit in brackets stays with the title before it.
std::vector<Words> readings_of(const NumberedLine& line, bool joins_units) {
  const std::string_view text = comment_in(line.text).value_or(line.text);
  std::vector<Words> readings;
  for (const std::string_view part : {text.substr(text.find(": ") + 1), text}) {
    for (const char separator : cell_separators) {
      if (part.find(separator) == part.npos) continue;
      Words& words = readings.emplace_back();
      for (std::string& word : words_of(part, separator)) {
        const bool joins = joins_units && separator == ' ' && !words.empty() &&
                           (word.starts_with('[') || word.starts_with('('));
        joins ? void(words.back() += ' ' + word) : words.push_back(std::move(word));
      }
      if (words.size() > max_columns) readings.pop_back();
    }
  }
  return readings;
}

bool is_physical_unit(const std::string& word) {
  const std::optional<StatedUnit> unit = parse_unit(word);
  return unit && unit->has(length_powers);
}

/// As IPAC and RDB tables have them below their titles.
bool is_type_name(const std::string& word) {
  return is_one_of(plain_name(word), {"double", "float", "real", "int", "long", "char", "float64",
                                      "float32", "int64", "n", "s", "null", ""});
}

class HeadReader {
 public:
  HeadReader(const std::vector<NumberedLine>& lines, const std::string& file,
             const InputConfig& input, Remarks& remarks)
      : lines_(lines), file_(file), input_(input), remarks_(remarks) {}

  TableHead read() {
    std::size_t first_titles = 0;
    while (first_titles < lines_.size() && !has_position_titles(first_titles)) ++first_titles;
    const bool is_titled = first_titles < lines_.size();
    find_first_row(is_titled ? first_titles + 1 : 0, is_titled);
    if (!take_titles(is_titled) && is_titled) {
      refuse("{}: the titles in line {} do not fit the {} values in line {}", file_,
             lines_[first_titles].number, row(separators_.front()).size(), first_row().number);
    }
    if (head_.titles.empty()) take_no_titles();
    take_units();
    for (std::size_t line = 0; line < head_.first_row; ++line) examine_preamble(line);
    return head_;
  }

 private:
  [[nodiscard]] const NumberedLine& first_row() const { return lines_[head_.first_row]; }
  [[nodiscard]] Words row(char separator) const { return words_of(first_row().text, separator); }
  [[nodiscard]] bool is_comment(std::size_t line) const {
    return comment_in(lines_[line].text).has_value();
  }

  [[nodiscard]] bool has_position_titles(std::size_t line) const {
    const bool may_be_titles =
        !input_.position.empty() || lines_[line].text.find_first_of("xX") != std::string::npos;
    return may_be_titles && std::ranges::any_of(readings_of(lines_[line], true), [&](auto& titles) {
             return titles.size() >= 3 && names_positions(titles, input_);
           });
  }

  /// Below titles, any three numbers make a row; without them, numbers must outnumber words.
  void find_first_row(std::size_t from, bool is_titled) {
    for (head_.first_row = from; head_.first_row < lines_.size(); ++head_.first_row) {
      if (is_comment(head_.first_row)) continue;
      const auto [separators, numbers] = best_separators(first_row().text);
      separators_ = separators;
      const bool mostly_numbers = 2 * numbers > row(separators_.front()).size();
      if (is_titled ? numbers >= 3 || mostly_numbers : numbers >= 3 && mostly_numbers) return;
    }
    refuse("{}: there are no particles: no line near the top{} has three numbers for a position",
           file_, is_titled ? " and below the titles" : "");
  }

  /// The lowest line of titles that fits the first row. Unknown ones must stand right above it.
  bool take_titles(bool of_positions) {
    for (std::size_t line = head_.first_row; line-- > 0;) {
      for (const Words& titles : readings_of(lines_[line], true)) {
        const bool are_titles =
            of_positions ? names_positions(titles, input_)
                         : count_numbers(titles) == 0 &&
                               (!is_comment(line) || std::ranges::any_of(titles, is_field_title));
        if (are_titles && fit(titles)) {
          title_line_ = line;
          return true;
        }
      }
      if (!of_positions) break;
    }
    return false;
  }

  bool fit(Words titles) {
    for (const bool has_index : {false, true}) {
      if (has_index) titles.insert(titles.begin(), "");
      for (const char separator : separators_) {
        Cells cells;
        split_row(first_row().text, separator, cells);
        if (titles.size() < row(separator).size() || titles.size() > cells.size()) continue;
        if (has_index && cells.front() != "0" && cells.front() != "1") continue;
        head_.separator = separator;
        head_.titles = titles;
        head_.has_index = has_index;
        return true;
      }
    }
    return false;
  }

  void take_no_titles() {
    head_.separator = separators_.back() == ' ' ? ' ' : separators_.front();
    const Words first = row(head_.separator);
    head_.titles.resize(first.size());
    // pandas gives the columns of a bare array the titles 0, 1, 2, and none to its index.
    const std::size_t index = first.front().empty() ? 1 : 0;
    for (std::size_t column = index; column < first.size(); ++column) {
      if (first[column] != std::to_string(column - index)) return;
    }
    const std::size_t next = head_.first_row + 1;
    if (next == lines_.size() || lines_[next].text.find('.') == std::string::npos) return;
    remarks_.note("line {} is taken for the numbers of the columns", first_row().number);
    title_line_ = head_.first_row++;
    head_.has_index = index == 1;
  }

  /// A line of units stands below the titles, or anywhere above the rows if it has a length.
  void take_units() {
    Words yaml;
    for (std::size_t line = 0; line < head_.first_row; ++line) {
      const std::string& text = lines_[line].text;
      if (text.starts_with("# ")) yaml.push_back(text.substr(2));
      if (line == title_line_) continue;
      const bool is_below_titles = title_line_ && line > *title_line_ && !is_comment(line);
      for (Words& units : readings_of(lines_[line], false)) {
        const bool may_lack_some = is_below_titles && text.find(head_.separator) != text.npos &&
                                   head_.separator != ' ' && units.size() > 1;
        if (head_.has_index && units.size() < head_.titles.size()) units.insert(units.begin(), "");
        if (units.size() > head_.titles.size()) continue;
        if (units.size() < head_.titles.size() && !may_lack_some && !has_bars(line)) continue;
        if (std::ranges::count_if(units, is_physical_unit) >= 3 ||
            (is_below_titles && head_.units.empty() && count_numbers(units) == 0 &&
             !std::ranges::all_of(units, is_type_name))) {
          head_.units = units;
          unit_line_ = line;
          break;
        }
      }
    }
    head_.units.resize(head_.titles.size());
    const std::map<std::string, std::string> described = astropy_column_units(yaml);
    for (std::size_t column = 0; column < head_.titles.size(); ++column) {
      const auto unit = described.find(head_.titles[column]);
      if (unit != described.end()) head_.units[column] = unit->second;
    }
  }

  [[nodiscard]] bool has_bars(std::size_t line) const { return lines_[line].text.starts_with('|'); }

  void examine_preamble(std::size_t index) {
    if (index == title_line_ || index == unit_line_) return;
    const NumberedLine& line = lines_[index];
    if (head_.line_on_units == 0 && mentions_units(line.text)) head_.line_on_units = line.number;
    if (const std::optional<std::string_view> comment = comment_in(line.text)) {
      const std::size_t sign = comment->find_first_of("=:");
      if (sign == comment->npos || trim_blanks(comment->substr(0, sign)) != "G") return;
      const Words value = words_of(comment->substr(sign + 1), ' ');
      if (!value.empty()) head_.gravitational_constant = cell_value(value.front());
      return;
    }
    // A damaged first row must not pass for a heading.
    const Words words = words_of(line.text, head_.separator);
    const bool is_above_titles = title_line_ && index < *title_line_;
    const std::size_t numbers = count_numbers(words);
    const bool is_as_wide = words.size() == head_.titles.size();
    if (is_above_titles
            ? is_as_wide && numbers == words.size()
            : numbers > 0 && (title_line_ || (is_as_wide && 2 * numbers > words.size()))) {
      refuse(
          "{}: line {} is no whole row of the table that starts in line {}; mend it, or mark it "
          "with #",
          file_, line.number, first_row().number);
    }
    if (!is_above_titles && numbers > 1) {
      remarks_.warn("{}: line {} is left out, as it is no whole row", file_, line.number);
    }
  }

  const std::vector<NumberedLine>& lines_;
  const std::string& file_;
  const InputConfig& input_;
  Remarks& remarks_;
  TableHead head_;
  std::string separators_;  ///< Those that split the first row equally well.
  std::optional<std::size_t> title_line_;
  std::optional<std::size_t> unit_line_;
};

}  // namespace

TableHead read_table_head(const std::vector<NumberedLine>& lines, const std::string& file,
                          const InputConfig& input, Remarks& remarks) {
  return HeadReader(lines, file, input, remarks).read();
}

}  // namespace gpusim
