#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/input/remarks.hpp"
#include "io/universe.hpp"

namespace gpusim {

/// Up to three values at each of two or more ascending times, in the run's units.
struct TimeSeries {
  enum class Of { position, acceleration, factor };

  std::vector<double> times;
  std::vector<std::array<double, 3>> values;  ///< A factor is the first of them.
};

/// Reads a text table for the config's `key`. Columns that state a unit are converted to `units`.
/// Throws InputError.
TimeSeries read_time_series(const std::filesystem::path& file, const std::string& key,
                            TimeSeries::Of quantity, const std::optional<CgsUnits>& units,
                            Remarks& remarks);

}  // namespace gpusim
