#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct Float4Layout {
  using enum Field;
  static constexpr Mapping mapping{
      .name = "float4",
      .description = "float4 arrays: position with mass, velocity with row",
      .columns = {Column{x, y, z, mass}, Column{vx, vy, vz, row}}};
};

}  // namespace gpusim
