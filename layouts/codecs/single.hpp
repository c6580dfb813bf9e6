#pragma once

#include "layouts/declared_column.hpp"

namespace gpusim {

/// A position is the three floats in the layout.
struct SingleCodec {
  using Position = Vec3;
  static constexpr DeclaredColumn<float> kColumn{"", 0, Saved::no};

  GPUSIM_HD explicit SingleCodec(const ColumnView<float>& /*values*/) {}

  [[nodiscard]] GPUSIM_HD static Vec3 decode(std::int64_t /*slot*/, const Vec3& stored) {
    return stored;
  }
  [[nodiscard]] GPUSIM_HD static Vec3 encode(std::int64_t /*slot*/, const Vec3& position) {
    return position;
  }
};

/// The nearest floats to a position of any precision.
GPUSIM_HD Vec3 in_floats(const Vec3& position) { return position; }

GPUSIM_HD Triple<double> in_doubles(const Vec3& position) {
  return {position.x, position.y, position.z};
}

}  // namespace gpusim
