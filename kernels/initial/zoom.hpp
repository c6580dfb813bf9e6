#pragma once

#include <optional>
#include <vector>

#include "kernels/initial/generate.hpp"

// A zoom's particles are cubic cells of several widths that fill the box. Widths and corners count
// the cells of the finest lattice.

namespace gpusim {

/// The particles of one mass. They come in blocks, within which z runs fastest.
struct ZoomLevel {
  int width = 1;
  int per_block = 1;  ///< Along its side.
  std::vector<Int3> blocks{};

  [[nodiscard]] std::int64_t count() const {
    return std::ssize(blocks) * per_block * per_block * per_block;
  }
};

/// The lowest corner of a level's particle.
GPUSIM_HD Int3 zoom_corner(const Int3* blocks, int width, int per_block, std::int64_t index) {
  const std::int64_t row = index / per_block, plane = row / per_block;
  const Int3 block = blocks[plane / per_block];
  return {block.x + width * static_cast<int>(plane % per_block),
          block.y + width * static_cast<int>(row % per_block),
          block.z + width * static_cast<int>(index % per_block)};
}

/// A cube of the finest lattice around the levels that are finer than the box's. Its field is
/// periodic, and has only the waves that are too short for the box's lattice.
struct ZoomPatch {
  Int3 corner;  ///< It may wrap around the box.
  LptSpec spec;
};

struct ZoomSpec {
  int side = 0;  ///< Of the finest lattice.
  LptSpec box;   ///< Of the finest that is made everywhere. Both are of first or second order.
  std::optional<ZoomPatch> patch{};
  std::vector<float> fixed_masses{};  ///< Of each level.
};

/// Gives each of the rows `rows` the mean displacement and velocity of its cell. Every rank makes
/// the whole field.
void generate_zoom(const ZoomSpec& spec, const std::vector<ZoomLevel>& levels, const Interval& rows,
                   ParticleStore& particles);

/// What a patch takes on the device, where its spacing is the box's over `ratio`.
std::uint64_t zoom_patch_bytes(int side, int ratio, bool second_order);

}  // namespace gpusim
