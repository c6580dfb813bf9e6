#pragma once

#include <cstdint>

#include "kernels/physics/mass_shares.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

/// What a run computes on, in internal units. No pipeline choice changes it.
struct Problem {
  std::int64_t count = 0;
  MeshGeometry mesh;
  int order = 2;  ///< Of the mass assignment.
  MassSource masses;
  std::uint64_t total_quanta = 0;

  [[nodiscard]] bool has_mass_array() const { return masses.common == 0; }
};

}  // namespace gpusim
