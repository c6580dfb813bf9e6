#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct AosoaLayout {
  using enum Field;
  static constexpr Mapping mapping{
      .name = "aosoa",
      .description = "blocks of 32 particles, field after field within a block",
      .lanes = 32,
      .columns = {Column{x, y, z, mass, vx, vy, vz, row}}};
};

}  // namespace gpusim
