#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct Float3Layout {
  using enum Field;
  static constexpr Mapping mapping{
      .name = "float3",
      .description = "packed float3 arrays of positions and of velocities",
      .columns = {Column{x, y, z}, Column{vx, vy, vz}, Column{mass}, Column{row}}};
};

}  // namespace gpusim
