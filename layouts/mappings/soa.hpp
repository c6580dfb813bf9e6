#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct SoaLayout {
  using enum Field;
  static constexpr Mapping mapping{.name = "soa",
                                   .description = "one array for each field",
                                   .columns = {Column{x}, Column{y}, Column{z}, Column{vx},
                                               Column{vy}, Column{vz}, Column{mass}, Column{row}}};
};

}  // namespace gpusim
