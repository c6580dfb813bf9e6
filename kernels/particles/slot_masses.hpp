#pragma once

#include <cstdint>

#include "kernels/physics/mass_shares.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Each slot's fixed-point mass, in any layout.
struct SlotMasses {
  FieldView own;
  float common;

  SlotMasses(const AnyView& particles, MassSource masses)
      : own(particles[Field::mass]), common(masses.common) {}

  [[nodiscard]] GPUSIM_HD float operator()(std::int64_t slot) const {
    return common > 0 ? common : own.get(slot);
  }
};

}  // namespace gpusim
