#pragma once

#include <cstdint>

#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// So many particles may sample a smooth field.
inline constexpr std::int64_t kFewestOfAField = 512;

/// 0 unless `count` is a cube.
int exact_cube_root(std::int64_t count);

/// Whether each of the lattice's harmonics falls on one of the mesh's, or the other way round.
constexpr bool mesh_fits_lattice(int mesh, int lattice) {
  return mesh % lattice == 0 || lattice % mesh == 0;
}

/// The smallest even multiple of the lattice's side from `least` on.
constexpr int mesh_for_lattice(int lattice, int least) {
  const int step = lattice % 2 == 0 ? lattice : 2 * lattice;
  return (least + step - 1) / step * step;
}

/// Whether the particles start near lattices of several spacings.
bool starts_as_zoom(const InputFacts& facts);

/// gravity.tolerance, but less in a zoom's early times. Its lattices' strong forces nearly cancel,
/// and no cutoff is blind to them all. The mesh keeps the tolerance of the start.
double working_tolerance(const Config& config, const InputFacts& facts, double time);

/// Along a side of the box, the finest particles' number if they sample a smooth field: those of a
/// lattice, or the many of a comoving run. Else 0.
int smooth_field_side(const InputFacts& facts);

}  // namespace gpusim
