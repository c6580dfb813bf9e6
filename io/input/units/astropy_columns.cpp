#include "io/input/units/astropy_columns.hpp"

#include <algorithm>

#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// The value of the first `key` in a mapping, in flow or block style.
std::string value_of(const std::string& mapping, const std::string& key) {
  for (const char* before : {"{", ", ", "\n"}) {
    const std::string start = before + key + ": ";
    std::size_t begin = mapping.find(start);
    if (begin == std::string::npos) continue;
    begin += start.size();
    const bool quoted = mapping[begin] == '\'' || mapping[begin] == '"';
    const std::size_t end =
        quoted ? mapping.find(mapping[begin], begin + 1) : mapping.find_first_of(",}\n", begin);
    begin += quoted ? 1 : 0;
    return mapping.substr(begin, end - begin);
  }
  return "";
}

}  // namespace

std::map<std::string, std::string> astropy_column_units(const std::vector<std::string>& yaml) {
  std::vector<std::string> columns;
  auto line = std::ranges::find(yaml, "datatype:", trimmed);
  if (line != yaml.end()) ++line;
  for (; line != yaml.end() && (line->starts_with("- ") || line->starts_with("  ")); ++line) {
    if (line->starts_with('-') || columns.empty()) columns.emplace_back();
    std::string& column = columns.back();
    column += column.starts_with("\n{") ? ' ' : '\n';
    column.append(*line, 2);
    while (column.ends_with(' ')) column.pop_back();
  }
  std::map<std::string, std::string> units;
  for (const std::string& column : columns) {
    std::string unit = value_of(column, "unit");
    replace_all(unit, "mpc", "milliparsec");  // astropy keeps to the letter case.
    replace_all(unit, "myr", "(1e-3 yr)");
    if (!unit.empty()) units[value_of(column, "name")] = unit;
  }
  return units;
}

}  // namespace gpusim
