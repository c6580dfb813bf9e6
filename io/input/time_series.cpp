#include "io/input/time_series.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "io/input/fault.hpp"
#include "io/input/series_columns.hpp"
#include "io/text/table_reader.hpp"

namespace gpusim {

TimeSeries read_time_series(const std::filesystem::path& file, const std::string& key,
                            TimeSeries::Of quantity, const std::optional<CgsUnits>& units,
                            Remarks& remarks) {
  const std::string where = fmt::format("{}: {}", key, file.string());
  std::error_code error;
  std::ifstream stream(file, std::ios::binary);
  if (!is_regular_file(file, error) || !stream) refuse("{}: no such file can be read", where);
  if (const int first = stream.peek(); first == 0x93 || first == 0x89)  // NumPy's, or HDF5's.
    refuse("{}: it must be a text table, such as numpy.savetxt writes", where);
  TableReader reader(stream, where, {2, {"#", "!", "//"}, names_time, false});
  const TableHead& head = reader.head();
  const Cells* cells = head.first_row == 0 ? nullptr : reader.next_row();
  if (cells == nullptr) refuse("{}: it has no rows of numbers; it must be a text table", where);
  const std::vector<SeriesColumn> columns =
      find_series_columns(head, *cells, quantity, units, where, remarks);

  TimeSeries series;
  std::vector<double>& times = series.times;
  for (; cells != nullptr; cells = reader.next_row()) {
    std::array<double, 4> row{};
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& [index, component, factor] = columns[i];
      std::string_view cell = (*cells)[index];
      if (const Cells parts = component ? vector_in(cell) : Cells(); !parts.empty())
        cell = parts[*component];
      row[i] = factor * parse_cell(cell).value_or(NAN);
      if (!std::isfinite(row[i]))
        refuse("{}: line {}: '{}' is no finite number", where, reader.line(), cell.substr(0, 40));
    }
    const std::array values{row[1], row[2], row[3]};
    // A past and a future that were joined may both have the present.
    if (!times.empty() && row[0] == times.back() && values == series.values.back()) continue;
    if ((!times.empty() && row[0] == times.back()) ||
        (times.size() > 1 && (row[0] > times.back()) != (times[1] > times[0]))) {
      refuse("{}: line {}: t = {} follows {}; the times must be in order, with none twice", where,
             reader.line(), row[0], times.back());
    }
    times.push_back(row[0]);
    series.values.push_back(values);
  }
  // The reader takes a first row "0 1" for the numbers that pandas gives to columns.
  if (head.has_column_numbers && !head.has_index && times[0] != 0 &&
      (times.size() == 1 || (times[0] > 0) == (times[1] > times[0]))) {
    if (head.separator != kBlanks) {
      refuse("{}: line {} may number the columns; mark it with #, or write 0.0 if it is a row",
             where, head.title_line);
    }
    times.insert(times.begin(), 0);
    const bool is_factor = quantity == TimeSeries::Of::factor;
    series.values.insert(series.values.begin(), {1, is_factor ? 0.0 : 2, is_factor ? 0.0 : 3});
  }
  if (times.size() < 2) refuse("{}: it needs rows for at least two times", where);
  if (times[0] > times[1]) {
    std::ranges::reverse(times);
    std::ranges::reverse(series.values);
  }
  return series;
}

}  // namespace gpusim
