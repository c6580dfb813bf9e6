#pragma once

#include <memory>
#include <vector>

#include "io/input/halo_rows.hpp"
#include "kernels/initial/zoom.hpp"
#include "sim/initial/generator.hpp"

namespace gpusim {

/// Which particles a zoom has.
struct ZoomRegion {
  int side = 0;                     ///< Of the finest lattice.
  std::vector<ZoomLevel> levels{};  ///< In the order of the rows, from the finest. None is empty.
  std::int64_t halo_blocks = 0;     ///< So many of the finest, which come first, are the halo's.

  int box_side = 0;     ///< Of the finest lattice that is made everywhere.
  Int3 patch_corner{};  ///< Of the cube around any finer levels,
  int patch_side = 0;   ///< and its side, in the finest cells.

  [[nodiscard]] std::int64_t count() const;

  /// The finest level is type 1. The lighter half of the others are 2, and the rest 3.
  [[nodiscard]] std::vector<TypeRange> types() const;
};

/// Cells of the parent's lattice, numbered with z fastest, by where their particles ended.
struct TracedCells {
  int side = 0;
  std::vector<std::int64_t> in_halo{}, around{};
};

/// Pads the cells, and grades the rest of the box around them.
ZoomRegion grade_region(const TracedCells& traced, int refine, int exact_side);

struct Zoom {
  GenerateConfig field;  ///< The parent's keys.
  HaloRow halo;          ///< As the parent has it.
  ZoomRegion region;
  double speed = 0;  ///< A typical peculiar velocity at the start.
};

std::unique_ptr<Generator> make_zoom_generator(std::shared_ptr<const Zoom> zoom);

/// Divides labels.total_mass among the levels, for this rank's rows. An id is the one that a box
/// of the finest lattice gives to the lowest corner of the particle's cell.
void label_zoom(const ZoomRegion& region, const Ranks& ranks, ParticleLabels& labels);

}  // namespace gpusim
