#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "layouts/interval.hpp"

namespace gpusim {

/// A group of one of gpusim's own catalogues, in the run's units.
struct HaloRow {
  std::array<double, 3> centre{};  ///< Its potential minimum, if the catalogue has that.
  double group_mass = 0;
  double m200c = 0, r200c = 0;  ///< 0 without spherical masses.
};

struct HaloRows {
  std::int64_t total = 0;  ///< In the file.
  double time = 0;
  std::vector<HaloRow> rows{};
};

/// Those of the `wanted` rows that there are. Throws InputError.
HaloRows read_halo_rows(const std::filesystem::path& file, const Interval& wanted);

}  // namespace gpusim
