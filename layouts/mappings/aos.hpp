#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct AosLayout {
  using enum Field;
  static constexpr Mapping mapping{.name = "aos",
                                   .description = "one array of whole 32-byte records",
                                   .columns = {Column{x, y, z, mass, vx, vy, vz, row}}};
};

}  // namespace gpusim
