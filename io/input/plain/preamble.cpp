#include "io/input/plain/preamble.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/units/astropy_columns.hpp"
#include "io/text/unit.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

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

}  // namespace

bool is_type_name(const std::string& word) {
  return is_one_of(plain_name(word), {"double", "float", "real", "int", "long", "char", "float64",
                                      "float32", "int64", "n", "s", "null", ""});
}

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

}  // namespace gpusim
