#include "io/input/spectrum_table.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <fstream>
#include <regex>

#include "io/input/fault.hpp"
#include "io/text/table_reader.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

/// Without CLASS's "2:" before it.
std::string_view unnumbered(std::string_view title) {
  const std::size_t colon = title.find(':');
  return is_whole_number(title.substr(0, colon)) ? trimmed(title.substr(colon + 1)) : title;
}

std::string quantity_in(std::string_view title) {
  title = unnumbered(title);
  return plain_name(title.substr(0, title.find_first_of("([ ")));
}

bool is_wavenumber(const std::string& title) {
  return is_one_of(quantity_in(title), {"k", "kh", "khmpc", "kmpc", "wavenumber"});
}

bool is_power(const std::string& title) {
  return is_one_of(quantity_in(title), {"p", "pk", "plin", "pklin", "plinear", "pklinear", "pm",
                                        "pmm", "power", "powerspectrum"});
}

bool names_spectrum(const Reading& titles, std::int64_t /*line*/) {
  return std::ranges::any_of(titles.words, is_wavenumber) &&
         std::ranges::any_of(titles.words, is_power);
}

bool is_logarithm(const std::string& title) {
  const std::string name = quantity_in(title);
  return name.starts_with("log") ||
         is_one_of(name, {"ln", "lnk", "lnp", "lnpk", "lg", "lgk", "lgp"});
}

/// What to give instead, if a title names something that is mistaken for P(k).
std::optional<std::string_view> remedy_for(const std::string& title) {
  if (is_logarithm(title)) return "give the values, not their logarithms";
  const std::string name = quantity_in(title);
  if (name.starts_with("delta2") || name.starts_with("deltasq") || name.starts_with("k3p") ||
      is_one_of(name, {"d2", "del2"})) {
    return "give 2 pi^2 Delta^2 / k^3";
  }
  // CLASS writes d_cdm, or -T_cdm/k2 in CAMB's format.
  const std::string_view symbol = unnumbered(title);
  if (is_one_of(symbol.substr(symbol.starts_with('-') ? 1 : 0, 2), {"T_", "t_", "d_"}) ||
      name.starts_with("delta") || name.starts_with("transfer") ||
      is_one_of(name, {"cdm", "dcdm", "dg", "db", "t", "tk", "tf", "tcdm", "ttot"})) {
    return "give the matter power spectrum, not a transfer function";
  }
  return std::nullopt;
}

/// Refuses titles of another quantity.
void check_spectrum_titles(const Reading& reading, const std::string& file) {
  const std::vector<std::string>& titles = reading.words;
  if (titles.empty()) return;
  const bool is_k_first = is_wavenumber(titles[0]);
  if (titles.size() >= 2 && (is_k_first || is_logarithm(titles[0])) &&
      std::ranges::none_of(titles, is_power)) {
    if (const auto remedy = remedy_for(titles[1])) {
      refuse("{}: the columns are '{}' and '{}', not k and P(k); {}", file, titles[0], titles[1],
             *remedy);
    }
  }
}

/// Whether k is in 1/Mpc, and P in Mpc^3. That is certain only if both titles state a unit; any
/// other title with Mpc and no h is refused, and so is one with kpc.
std::pair<bool, bool> units_without_h(const std::vector<Reading>& readings,
                                      const std::string& file) {
  const auto has = [](const std::string& title, const char* word) {
    return plain_name(title).find(word) != std::string::npos;
  };
  const auto lacks_h = [&](const std::string& title) {
    return has(title, "mpc") && !has(title, "h");
  };
  std::string other;
  for (const Reading& reading : readings) {
    const std::vector<std::string>& titles = reading.words;
    if (titles.empty() || !(is_wavenumber(titles[0]) || names_spectrum(reading, 0))) continue;
    const std::string k = *std::ranges::find_if(titles, is_wavenumber);
    const auto found = std::ranges::find_if(titles, is_power);
    const std::string power = found == titles.end() ? "" : *found;
    if (has(k, "mpc") && has(power, "mpc") && (lacks_h(k) || lacks_h(power)))
      return {lacks_h(k), lacks_h(power)};
    for (const std::string& title : {power, k}) {
      if (has(title, "kpc") || lacks_h(title)) other = title;
    }
  }
  if (other.empty()) return {false, false};
  refuse(
      "{}: the column '{}' is in other units than h/Mpc and (Mpc/h)^3; from 1/Mpc and Mpc^3, give "
      "k / h and P h^3",
      file, other);
}

/// The number in "redshift 2", "redshift: 2" or "z = 2", but not in "z_eq = 3400".
std::optional<StatedRedshift> find_redshift(const std::vector<HeadLine>& lines) {
  constexpr std::string_view class_words = "at redshift z=";
  std::optional<StatedRedshift> first;
  for (const HeadLine& line : lines) {
    if (const std::size_t at = line.text.find(class_words); at != std::string::npos) {
      const double value = std::strtod(&line.text[at + class_words.size()], nullptr);
      if (value >= 0 && value <= 1e4) return StatedRedshift{value, true};
    }
    const std::string text = ' ' + lower_case(line.text);
    for (const std::string_view word : {"redshift", "z"}) {
      for (std::size_t at = 0; !first && (at = text.find(word, at + 1)) != text.npos;) {
        const std::size_t number =
            std::min(text.find_first_not_of(" \t=:", at + word.size()), text.size());
        const unsigned char before = text[at - 1];
        if (std::isalnum(before) == 0 && before != '_' && is_whole_number(text.substr(number, 1))) {
          first = {std::strtod(&text[number], nullptr), false};
        }
      }
    }
  }
  return first;
}

/// The number in "pk_z2.dat", "pk_z0p5.dat" or "pk_z=0.5.dat".
std::optional<StatedRedshift> redshift_in_name(const std::filesystem::path& file) {
  const std::string name = lower_case(file.filename().string());
  std::smatch match;
  if (!std::regex_search(name, match, std::regex(R"((?:^|[^a-z])z[_=]?(\d+)(?:[.p](\d+))?)")))
    return std::nullopt;
  return StatedRedshift{std::strtod((match.str(1) + '.' + match.str(2)).c_str(), nullptr)};
}

/// The rows so far, in the file's order.
struct SpectrumRows {
  const std::string& file;
  SpectrumTable table{};
  std::vector<std::int64_t> lines{};
  DecimalMarks marks{};

  double number(std::string_view cell, std::string_view name) {
    const std::optional<double> value = parse_cell(cell);
    if (!value || !std::isfinite(*value)) {
      refuse("{}: line {}: {} is '{}', not a finite number", file, lines.back(), name,
             cell.substr(0, 40));
    }
    if (*value < 0) {
      refuse(
          "{}: line {}: {} is {}, and must be positive; give k and P(k) themselves, not logarithms "
          "(as N-GenIC's tables hold) or a transfer function",
          file, lines.back(), name, *value);
    }
    marks.observe(cell, lines.back());
    return *value;
  }

  void add(std::string_view k, std::string_view power, std::int64_t line) {
    lines.push_back(line);
    table.k.push_back(number(k, "k"));
    table.power.push_back(number(power, "P(k)"));
  }

  /// Without titles, a first column of row numbers would pass for k.
  void check_not_numbered() const {
    const double first = table.k.front() == 0 ? 0 : 1;
    for (std::size_t row = 0; row < table.k.size(); ++row) {
      if (table.k[row] != first + static_cast<double>(row)) return;
    }
    refuse("{}: the first column counts the rows; add a line of titles that names k and P", file);
  }

  SpectrumTable ascending() {
    const bool descends = table.k.front() > table.k.back();
    for (std::size_t i = 1; i < lines.size(); ++i) {
      if (descends ? table.k[i] < table.k[i - 1] : table.k[i] > table.k[i - 1]) continue;
      refuse("{}: line {}: k = {} follows {}; it must be in order, with no value twice", file,
             lines[i], table.k[i], table.k[i - 1]);
    }
    const bool has_mean = std::min(table.k.front(), table.k.back()) == 0;  // It has no power.
    for (std::vector<double>* column : {&table.k, &table.power}) {
      if (descends) std::ranges::reverse(*column);
      if (has_mean) column->erase(column->begin());
    }
    if (table.k.size() < 2) refuse("{}: fewer than two rows with a positive k", file);
    return table;
  }
};

}  // namespace

SpectrumFile read_spectrum_file(const std::filesystem::path& file) {
  const std::string name = file.string();
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(file, error);
  if (error) refuse("{}: no such file (generate.spectrum)", name);
  if (bytes > 16 << 20) refuse("{}: over 16 MiB, so no spectrum table", name);
  std::ifstream stream(file, std::ios::binary);
  TableReader reader(stream, name, {2, {"#", "!", "//"}, names_spectrum, false});
  const TableHead& head = reader.head();
  if (head.first_row == 0)
    refuse("{}: fewer than two rows with two columns of numbers, k and P(k)", name);

  const std::size_t width = head.titles.size();
  const bool is_titled = names_spectrum({head.separator, head.titles}, 0);
  const auto column = [&](auto is_wanted, std::size_t usual) -> std::size_t {
    return is_titled ? std::ranges::find_if(head.titles, is_wanted) - head.titles.begin()
                     : usual + (head.has_index ? 1 : 0);
  };
  const std::size_t k = column(is_wavenumber, 0);
  const std::size_t power = column(is_power, 1);

  SpectrumRows rows{name};
  std::vector<Reading> all_titles;
  for (const HeadLine& line : head.above) {
    for (const Reading& titles : readings_of(line.body, true)) {
      check_spectrum_titles(titles, name);
      all_titles.push_back(titles);
    }
    if (line.is_comment || line.number == head.title_line) continue;
    // A damaged row must not pass for a heading.
    const std::vector<std::string> cells = words_of(line.body, head.separator);
    const double first = cells.empty() ? 0 : parse_cell(cells[0]).value_or(0);
    const bool has_power =
        line.number > head.title_line && cells.size() == width && parse_cell(cells[power]);
    if (!has_power && first == std::floor(first)) continue;
    if (cells.size() != width)
      refuse("{}: line {} has {} values, but the table has {} columns", name, line.number,
             cells.size(), width);
    rows.add(cells[k], cells[power], line.number);
  }
  while (const Cells* cells = reader.next_row())
    rows.add((*cells)[k], (*cells)[power], reader.line());

  if (rows.lines.size() < 2) refuse("{}: fewer than two rows of k and P(k)", name);
  // As numpy.savetxt writes [k, P]. No code writes this many spectra beside so few wave numbers.
  if (!is_titled && width >= 8 && width > 2 * rows.lines.size()) {
    refuse("{}: {} rows of {} columns; transpose it, so that each row holds a k and its P(k)", name,
           rows.lines.size(), width);
  }
  if (rows.marks.comma_line > 0 && !rows.marks.commas_are_decimal()) {
    refuse(
        "{}: line {}: a number has a comma that may mark decimals or thousands; write all with a "
        "decimal point",
        name, rows.marks.comma_line);
  }
  if (!is_titled && !head.has_index && width > 2) rows.check_not_numbered();
  const auto [k_lacks_h, power_lacks_h] = units_without_h(all_titles, name);
  const std::optional<StatedRedshift> redshift = find_redshift(head.above);
  return {rows.ascending(), redshift ? redshift : redshift_in_name(file), k_lacks_h, power_lacks_h};
}

}  // namespace gpusim
