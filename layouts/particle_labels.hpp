#pragma once

#include <cstdint>
#include <vector>

namespace gpusim {

/// Consecutive rows of one GADGET particle type.
struct TypeRange {
  int type = 1;
  std::int64_t count = 0;
};

/// What the host keeps of the particles, by row of the input. A run changes none of it.
struct ParticleLabels {
  std::int64_t count = 0;
  std::vector<TypeRange> types;  ///< In row order; types ascend, and none is empty.

  /// The row that `ids` and `masses` start at. A rank holds only its share of the rows; but one
  /// entry even of an empty share, so that all ranks agree on which lists are empty.
  std::int64_t first_held = 0;

  std::vector<std::uint64_t> ids;  ///< Empty where they count up from first_id.
  std::uint64_t first_id = 1;

  std::vector<double> masses;  ///< Empty where all equal common_mass.
  double common_mass = 1;
  double total_mass = 0;

  [[nodiscard]] std::uint64_t id(std::int64_t row) const {
    return ids.empty() ? first_id + static_cast<std::uint64_t>(row) : ids[row - first_held];
  }
  [[nodiscard]] double mass(std::int64_t row) const {
    return masses.empty() ? common_mass : masses[row - first_held];
  }
};

}  // namespace gpusim
