#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace gpusim {

/// Which cells of a row hold k and P(k).
struct SpectrumColumns {
  std::size_t k = 0;
  std::size_t power = 1;
  std::size_t titles = 0;  ///< In the row that named them; 0 if they are simply the first two.
};

/// Looks through the lines above a table for the titles of its `cells` columns. Throws InputError,
/// beginning with `file`, if they show another quantity, unit or redshift than a run needs.
SpectrumColumns read_spectrum_titles(const std::vector<std::string>& lines, std::size_t cells,
                                     const std::string& file);

}  // namespace gpusim
