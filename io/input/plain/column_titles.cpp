#include "io/input/plain/column_titles.hpp"

#include <cctype>

#include "io/input/plain/field_names.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

std::optional<PlainField> field_of(const std::string& label) {
  const Table table{"", {{label, "", {}}}};
  const auto never = [](const TableEntry& /*entry*/) { return false; };
  for (const PlainField field : {PlainField::mass, PlainField::id}) {
    if (is_name_of(field, label)) return field;
  }
  for (const PlainField field :
       {PlainField::position, PlainField::velocity, PlainField::momentum}) {
    const VectorMatches matches = match_vector(never, table, field);
    if (!matches.complete.empty() || !matches.partial.empty()) return field;
  }
  return std::nullopt;
}

/// Where the brackets open that a title ends with; 0 if there are none.
std::size_t last_group(const std::string& title) {
  int depth = 0;
  for (std::size_t at = title.size(); at-- > 0;) {
    if (title[at] == ')' || title[at] == ']') ++depth;
    if (depth == 0) break;
    if ((title[at] == '(' || title[at] == '[') && --depth == 0) return at;
  }
  return 0;
}

/// After a bare underscore or slash, only a fitting unit is one: "x_err" has none.
std::optional<ColumnTitle> split_suffix(const std::string& title, std::size_t at) {
  const std::string label = title.substr(0, at);
  const std::optional<PlainField> field = field_of(label);
  std::string unit = title.substr(at + 1);
  // x_cm is as often a centre of mass, and m_g a mass of gas.
  if (!field || (title[at] == '_' && is_one_of(plain_name(unit), {"cm", "g"}))) return std::nullopt;
  if (const std::size_t per = unit.find("_per_"); per != unit.npos) unit.erase(per, 4);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::optional<StatedUnit> stated = parse_unit(unit);
    if (stated && stated->has(powers_of(*field))) return ColumnTitle{label, unit};
    if (const std::size_t last = unit.rfind('_'); last != unit.npos) unit[last] = '/';
  }
  return std::nullopt;
}

}  // namespace

ColumnTitle split_title(const std::string& title) {
  constexpr std::size_t longest_title = 100;
  if (title.size() > longest_title) return {title, ""};
  std::string label = title;
  if (const std::size_t colon = label.find(':');
      colon != label.npos && is_whole_number(label.substr(0, colon))) {
    label.erase(0, colon + 1);
  }
  if (const std::size_t open = last_group(label); open > 0) {
    const std::string inside = label.substr(open + 1, label.size() - open - 2);
    if (inside.find('=') != inside.npos) return {label, ""};
    const ColumnTitle rest = split_title(std::string(trimmed(label.substr(0, open))));
    if (is_whole_number(inside)) return rest;
    return {rest.label, rest.unit.empty() ? inside : rest.unit + " (" + inside + ')'};
  }
  for (std::size_t at = 0; (at = label.find_first_of("_/ ", at + 1)) != label.npos;) {
    if (std::optional<ColumnTitle> split = split_suffix(label, at)) return *split;
  }
  return {label, ""};
}

bool is_field_title(const std::string& title) {
  return field_of(split_title(title).label).has_value();
}

bool mentions_units(std::string_view text) {
  std::string word;
  for (const unsigned char letter : std::string(text) + ' ') {
    if (std::isalpha(letter) != 0) {
      word += static_cast<char>(std::tolower(letter));
    } else if (letter != '_' || word != "m") {
      if (is_one_of(word, {"pc", "kpc", "mpc", "ckpc", "cmpc", "parsec", "parsecs", "au", "km",
                           "kg", "cgs", "msun", "msol", "solmass"})) {
        return true;
      }
      word.clear();
    }
  }
  return false;
}

}  // namespace gpusim
