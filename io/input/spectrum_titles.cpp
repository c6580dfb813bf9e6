#include "io/input/spectrum_titles.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <optional>

#include "io/input/fault.hpp"
#include "io/text/text_table.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// A unit stays with the title before it, and CLASS's "2:" before a title is dropped.
std::vector<std::string> titles_in(const std::string& line) {
  std::vector<std::string> titles;
  const std::size_t start = std::min(line.find_first_not_of("#%!/ \t"), line.size());
  for (std::string cell : split_cells(std::string_view(line).substr(start))) {
    const std::size_t colon = cell.find_first_not_of("0123456789");
    if (colon != std::string::npos && cell[colon] == ':') cell.erase(0, colon + 1);
    const auto is_open = [](const std::string& title) {
      const std::size_t bracket = title.find_last_of("([])");
      return bracket != std::string::npos && (title[bracket] == '(' || title[bracket] == '[');
    };
    const bool is_unit = cell.starts_with('(') || cell.starts_with('[');
    if (!titles.empty() && (is_unit || is_open(titles.back()))) {
      titles.back() += ' ' + cell;
    } else {
      titles.push_back(cell);
    }
  }
  return titles;
}

std::string without_unit(const std::string& title) {
  return plain_name(title.substr(0, title.find_first_of("([ ")));
}

bool is_wavenumber(const std::string& title) {
  return is_one_of(without_unit(title), {"k", "kh", "khmpc", "kmpc", "wavenumber"});
}

bool is_power(const std::string& title) {
  return is_one_of(without_unit(title), {"p", "pk", "plin", "pklin", "plinear", "pklinear", "pm",
                                         "pmm", "power", "powerspectrum"});
}

bool is_logarithm(const std::string& title) {
  const std::string name = without_unit(title);
  return name.starts_with("log") ||
         is_one_of(name, {"ln", "lnk", "lnp", "lnpk", "lg", "lgk", "lgp"});
}

/// What to give instead, if a title names something that is mistaken for P(k).
std::optional<std::string_view> remedy_for(const std::string& title) {
  if (is_logarithm(title)) return "give the values, not their logarithms";
  const std::string name = without_unit(title);
  if (name.starts_with("delta2") || name.starts_with("deltasq") || name.starts_with("k3p") ||
      is_one_of(name, {"d2", "del2"})) {
    return "give 2 pi^2 Delta^2 / k^3";
  }
  // CLASS writes d_cdm, or -T_cdm/k2 in CAMB's format.
  const std::string_view symbol = std::string_view(title).substr(title.starts_with('-') ? 1 : 0, 2);
  if (is_one_of(symbol, {"T_", "t_", "d_"}) || name.starts_with("delta") ||
      name.starts_with("transfer") ||
      is_one_of(name, {"cdm", "dcdm", "dg", "db", "t", "tk", "tf", "tcdm", "ttot"})) {
    return "give the matter power spectrum, not a transfer function";
  }
  return std::nullopt;
}

/// "Mpc" with no h beside it.
void check_unit(const std::string& title, const std::string& file) {
  const std::string name = plain_name(title);
  const bool has_h = name.find('h') != std::string::npos;
  if (name.find("kpc") != std::string::npos || (name.find("mpc") != std::string::npos && !has_h)) {
    refuse(
        "{}: the column '{}' is in other units than h/Mpc and (Mpc/h)^3; from 1/Mpc and Mpc^3, "
        "give k / h and P h^3",
        file, title);
  }
}

/// The number in "redshift 2", "redshift: 2" or "z = 2", but not in "z_eq = 3400".
std::optional<double> redshift_in(std::string line) {
  for (char& letter : line)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const std::string_view word : {"redshift", "z"}) {
    for (std::size_t at = line.find(word); at != std::string::npos; at = line.find(word, at + 1)) {
      if (at > 0 &&
          (std::isalnum(static_cast<unsigned char>(line[at - 1])) != 0 || line[at - 1] == '_'))
        continue;
      const std::size_t number = line.find_first_not_of(" \t=:", at + word.size());
      if (number == std::string::npos || line[number] < '0' || line[number] > '9') continue;
      return std::strtod(line.c_str() + number, nullptr);
    }
  }
  return std::nullopt;
}

std::optional<SpectrumColumns> columns_in(const std::string& line, const std::string& file) {
  const std::vector<std::string> titles = titles_in(line);
  const auto k = std::find_if(titles.begin(), titles.end(), is_wavenumber);
  const auto power = std::find_if(titles.begin(), titles.end(), is_power);
  if (power == titles.end() && titles.size() >= 2 &&
      (k == titles.begin() || is_logarithm(titles[0]))) {
    if (const auto remedy = remedy_for(titles[1])) {
      refuse("{}: the columns are '{}' and '{}', not k and P(k); {}", file, titles[0], titles[1],
             *remedy);
    }
  }
  if (k == titles.begin() && k != titles.end()) check_unit(*k, file);
  if (k == titles.end() || power == titles.end()) return std::nullopt;
  check_unit(*k, file);
  check_unit(*power, file);
  return SpectrumColumns{static_cast<std::size_t>(k - titles.begin()),
                         static_cast<std::size_t>(power - titles.begin()), titles.size()};
}

}  // namespace

SpectrumColumns find_spectrum_columns(const std::vector<std::string>& lines, std::size_t cells,
                                      const std::string& file) {
  SpectrumColumns columns;
  for (const std::string& line : lines) {
    // A sentence may name k and P too, but hardly in as many words as there are columns.
    const std::optional<SpectrumColumns> found = columns_in(line, file);
    if (found && found->titles == cells) columns = *found;
  }
  return columns;
}

std::optional<StatedRedshift> find_redshift(const std::vector<std::string>& lines) {
  constexpr std::string_view class_words = "at redshift z=";
  std::optional<StatedRedshift> first;
  for (const std::string& line : lines) {
    if (const std::size_t found = line.find(class_words); found != std::string::npos) {
      return StatedRedshift{std::strtod(line.c_str() + found + class_words.size(), nullptr), true};
    }
    if (first) continue;
    if (const std::optional<double> value = redshift_in(line)) first = {*value, false};
  }
  return first;
}

void require_present_day(const std::optional<StatedRedshift>& redshift, const std::string& file) {
  if (redshift && redshift->is_certain && redshift->value != 0) {
    refuse("{}: the table is for redshift {}; it must be for 0", file, redshift->value);
  }
}

SpectrumColumns read_spectrum_titles(const std::vector<std::string>& lines, std::size_t cells,
                                     const std::string& file) {
  require_present_day(find_redshift(lines), file);
  return find_spectrum_columns(lines, cells, file);
}

}  // namespace gpusim
