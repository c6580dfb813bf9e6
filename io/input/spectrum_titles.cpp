#include "io/input/spectrum_titles.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "io/input/fault.hpp"
#include "io/input/text_table.hpp"
#include "io/input/words.hpp"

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

bool is_other_quantity(const std::string& title) {
  const std::string name = without_unit(title);
  return name.starts_with("log") || name.starts_with("delta") ||
         is_one_of(name, {"lnk", "lnp", "lnpk", "cdm", "dcdm", "dg", "db", "t", "tk", "transfer"});
}

/// "Mpc" with no h beside it.
void check_unit(const std::string& title, const std::string& file) {
  const std::string name = plain_name(title);
  const bool has_h = name.find('h') != std::string::npos;
  if (name.find("kpc") != std::string::npos || (name.find("mpc") != std::string::npos && !has_h)) {
    refuse("{}: the column '{}' is in other units than h/Mpc and (Mpc/h)^3", file, title);
  }
}

/// CLASS states the redshift in a comment.
void check_redshift(const std::string& line, const std::string& file) {
  constexpr std::string_view marker = "at redshift z=";
  const std::size_t found = line.find(marker);
  if (found == std::string::npos) return;
  const double redshift = std::strtod(line.c_str() + found + marker.size(), nullptr);
  if (redshift != 0) refuse("{}: the table is for redshift {}; it must be for 0", file, redshift);
}

std::optional<SpectrumColumns> columns_in(const std::string& line, const std::string& file) {
  const std::vector<std::string> titles = titles_in(line);
  const auto k = std::find_if(titles.begin(), titles.end(), is_wavenumber);
  const auto power = std::find_if(titles.begin(), titles.end(), is_power);
  if (power == titles.end() && titles.size() >= 2 && is_other_quantity(titles[1]) &&
      (k == titles.begin() || is_other_quantity(titles[0]))) {
    refuse("{}: the columns are '{}' and '{}', not k and P(k)", file, titles[0], titles[1]);
  }
  if (k == titles.begin() && k != titles.end()) check_unit(*k, file);
  if (k == titles.end() || power == titles.end()) return std::nullopt;
  check_unit(*k, file);
  check_unit(*power, file);
  return SpectrumColumns{static_cast<std::size_t>(k - titles.begin()),
                         static_cast<std::size_t>(power - titles.begin()), titles.size()};
}

}  // namespace

SpectrumColumns read_spectrum_titles(const std::vector<std::string>& lines, std::size_t cells,
                                     const std::string& file) {
  SpectrumColumns columns;
  for (const std::string& line : lines) {
    check_redshift(line, file);
    // A sentence may name k and P too, but hardly in as many words as there are columns.
    const std::optional<SpectrumColumns> found = columns_in(line, file);
    if (found && found->titles == cells) columns = *found;
  }
  return columns;
}

}  // namespace gpusim
