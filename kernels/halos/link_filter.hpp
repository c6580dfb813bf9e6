#pragma once

#include <cstdint>

#include "kernels/particles/slot_masses.hpp"
#include "layouts/interval.hpp"

namespace gpusim {

/// Chooses the particles that link, by global index and by mass. The default takes all.
struct LinkFilter {
  static constexpr int kMostRanges = 8;

  int range_count = 0;  ///< 0: any index.
  Interval ranges[kMostRanges]{};
  float heaviest = 0;  ///< In fixed-point mass. 0: any mass.

  [[nodiscard]] bool takes_all() const { return range_count == 0 && heaviest == 0; }
};

/// A filter over the slots of a store.
struct SlotLinks {
  LinkFilter filter;
  FieldView rows;  ///< Null where each slot is its row.
  GlobalIndices global_indices;
  SlotMasses masses;

  [[nodiscard]] GPUSIM_HD std::uint64_t global_index(std::int64_t slot) const {
    return global_indices[rows.first == nullptr ? slot : rows[slot]];
  }

  [[nodiscard]] GPUSIM_HD bool operator()(std::int64_t slot) const {
    const auto index = static_cast<std::int64_t>(global_index(slot));
    bool is_listed = filter.range_count == 0;
    for (int i = 0; i < filter.range_count; ++i) {
      is_listed = is_listed || (index >= filter.ranges[i].first && index < filter.ranges[i].end());
    }
    return is_listed && (filter.heaviest == 0 || masses(slot) <= filter.heaviest);
  }
};

}  // namespace gpusim
