#pragma once

#include "io/input/time_series.hpp"
#include "io/text/table_head.hpp"

// Which cells of a table against time hold what, and in which units.

namespace gpusim {

struct SeriesColumn {
  std::size_t cell;
  std::optional<std::size_t> component;  ///< Of a cell such as [1, 2, 3].
  double factor;                         ///< To the run's units.
};

bool names_time(const Reading& titles, std::int64_t line);

/// Those of the time and then of the values. Throws InputError, which begins with `where`.
std::vector<SeriesColumn> find_series_columns(const TableHead& head, const Cells& first_row,
                                              TimeSeries::Of quantity,
                                              const std::optional<CgsUnits>& units,
                                              const std::string& where, Remarks& remarks);

}  // namespace gpusim
