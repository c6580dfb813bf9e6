#pragma once

#include "layouts/mapping.hpp"

namespace gpusim {

struct Float2FloatLayout {
  using enum Field;
  static constexpr Mapping mapping{
      .name = "float2_float",
      .description = "a float2 array and a float array for each vector",
      .columns = {Column{x, y}, Column{z}, Column{vx, vy}, Column{vz}, Column{mass}, Column{row}}};
};

}  // namespace gpusim
