#include "io/input/spectrum_table.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/storage/raw_file.hpp"
#include "io/text/text_table.hpp"

namespace gpusim {
namespace {

struct TableLine {
  std::size_t line = 0;  ///< From 1.
  std::vector<std::string> cells;
};

std::string read_bytes(const std::filesystem::path& file) {
  constexpr std::uint64_t most_bytes = std::uint64_t{16} << 20;
  if (std::error_code error; !std::filesystem::is_regular_file(file, error)) {
    refuse("{}: no such file (generate.spectrum)", file.string());
  }
  const RawFile raw(file);
  if (raw.size() > most_bytes) refuse("{}: over 16 MiB, so no spectrum table", raw.name());
  std::string bytes(raw.size(), '\0');
  raw.read(0, bytes.size(), bytes.data());
  return bytes;
}

std::vector<std::string> cells_before_comment(std::string_view line) {
  const std::size_t start = std::min(line.find_first_not_of(" \t\""), line.size());
  if (line.substr(start).starts_with('%')) return {};
  for (const char* spreadsheet_error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"}) {
    if (line.find(spreadsheet_error) != std::string_view::npos) return split_cells(line);
  }
  return split_cells(line.substr(0, std::min(line.find_first_of("#!"), line.find("//"))));
}

/// A fraction first; numbers in the first two places, even mistyped ones; or two after a label.
bool is_data(const std::vector<std::string>& cells) {
  const double first = cells.empty() ? 0 : parse_cell(cells[0]).value_or(0);
  if (first != std::floor(first)) return true;
  const auto is_numeric = [&](std::size_t i) {
    return i < cells.size() && looks_numeric(cells[i]) && cells[i].find(':') == std::string::npos;
  };
  return is_numeric(1) &&
         (is_numeric(0) || (is_numeric(2) && parse_cell(cells[1]) && parse_cell(cells[2])));
}

enum class Zeros { refuse, accept };

double checked_number(const TableLine& row, std::size_t column, std::string_view name, Zeros zeros,
                      const std::string& file) {
  const std::string& cell = row.cells[column];
  const std::optional<double> value = parse_cell(cell);
  if (!value || !std::isfinite(*value)) {
    refuse("{}: line {}: {} is '{:.40}', not a finite number", file, row.line, name, cell);
  }
  if (*value < 0 || (*value == 0 && zeros == Zeros::refuse)) {
    refuse(
        "{}: line {}: {} is {}, and must be positive; give k and P(k) themselves, not logarithms "
        "(as N-GenIC's tables hold) or a transfer function",
        file, row.line, name, *value);
  }
  return *value;
}

/// Beside decimal points, a comma in a number would group thousands.
void check_decimal_signs(const std::vector<TableLine>& rows, SpectrumColumns columns,
                         const std::string& file) {
  const auto first_with = [&](char sign) {
    return std::find_if(rows.begin(), rows.end(), [&](const TableLine& row) {
      return (row.cells[columns.k] + row.cells[columns.power]).find(sign) != std::string::npos;
    });
  };
  if (first_with(',') != rows.end() && first_with('.') != rows.end()) {
    refuse("{}: line {}: a number has a comma where others have decimal points", file,
           first_with(',')->line);
  }
}

/// Without titles, a first column of row numbers would pass for k.
void check_not_numbered(const SpectrumTable& table, const std::string& file) {
  const double first = table.k.front() == 0 ? 0 : 1;
  for (std::size_t row = 0; row < table.k.size(); ++row) {
    if (table.k[row] != first + static_cast<double>(row)) return;
  }
  refuse("{}: the first column counts the rows; add a line of titles that names k and P", file);
}

/// As numpy.savetxt writes [k, P]. No code writes this many spectra beside so few wave numbers.
void check_not_transposed(std::size_t rows, std::size_t columns, const std::string& file) {
  if (columns < 8 || columns <= 2 * rows) return;
  refuse("{}: {} rows of {} columns; transpose it, so that each row holds a k and its P(k)", file,
         rows, columns);
}

void put_in_order(SpectrumTable& table, const std::vector<TableLine>& rows,
                  const std::string& file) {
  const bool descending = table.k.front() > table.k.back();
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (descending ? table.k[i] < table.k[i - 1] : table.k[i] > table.k[i - 1]) continue;
    refuse("{}: line {}: k = {} follows {}; it must be in order, with no value twice", file,
           rows[i].line, table.k[i], table.k[i - 1]);
  }
  if (!descending) return;
  std::reverse(table.k.begin(), table.k.end());
  std::reverse(table.power.begin(), table.power.end());
}

SpectrumFile read_file(const std::filesystem::path& file, Zeros zeros) {
  const std::string name = file.string();
  const std::vector<std::string> lines = plain_lines(read_bytes(file));
  std::vector<std::string> above;
  TableLine last_above;
  std::vector<TableLine> rows;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::vector<std::string> cells = cells_before_comment(lines[i]);
    if (rows.empty() && !is_data(cells)) {
      above.push_back(lines[i]);
      if (!cells.empty()) last_above = {i + 1, std::move(cells)};
    } else if (!cells.empty()) {
      rows.push_back({i + 1, std::move(cells)});
    }
  }
  if (rows.size() < 2) refuse("{}: fewer than two rows of k and P(k)", name);

  const std::size_t cell_count = rows.front().cells.size();
  if (cell_count < 2) refuse("{}: line {}: one column, not k and P(k)", name, rows.front().line);
  const SpectrumColumns columns = find_spectrum_columns(above, cell_count, name);
  if (columns.titles == 0) check_not_transposed(rows.size(), cell_count, name);
  // What looked like a title is a row with a damaged k, if it has a number for P(k).
  if (last_above.cells.size() == cell_count && parse_cell(last_above.cells[columns.power])) {
    rows.insert(rows.begin(), last_above);
  }
  SpectrumTable table;
  for (const TableLine& row : rows) {
    if (row.cells.size() != cell_count) {
      refuse("{}: line {}: '{:.40}' has {} columns, where line {} has {}", name, row.line,
             lines[row.line - 1], row.cells.size(), rows.front().line, cell_count);
    }
    table.k.push_back(checked_number(row, columns.k, "k", zeros, name));
    table.power.push_back(checked_number(row, columns.power, "P(k)", zeros, name));
  }
  check_decimal_signs(rows, columns, name);
  if (columns.titles == 0 && cell_count > 2) check_not_numbered(table, name);
  put_in_order(table, rows, name);
  if (table.k.front() == 0) {  // The mean density, which has no power to give.
    table.k.erase(table.k.begin());
    table.power.erase(table.power.begin());
    if (table.k.size() < 2) refuse("{}: fewer than two rows with a positive k", name);
  }
  return {table, find_redshift(above)};
}

}  // namespace

SpectrumFile read_spectrum_file(const std::filesystem::path& file) {
  return read_file(file, Zeros::accept);
}

SpectrumTable read_spectrum_table(const std::filesystem::path& file) {
  const SpectrumFile contents = read_file(file, Zeros::refuse);
  require_present_day(contents.redshift, file.string());
  return contents.table;
}

}  // namespace gpusim
