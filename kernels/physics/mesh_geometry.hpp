#pragma once

#include <cmath>
#include <cstdint>

#include "layouts/interval.hpp"
#include "layouts/particle.hpp"

namespace gpusim {

/// A periodic cubic mesh: its extents, its wrapping and its place in memory. Node i lies at i
/// cells from the origin. z runs fastest.
struct MeshGeometry {
  static constexpr int kRowAlign = 8;

  int side = 0;
  int pitch = 0;  ///< Words in a row, padded for an in-place real FFT.
  float box = 0;
  float cells_per_length = 0;
  /// The planes of constant x that are in memory: all, unless ranks share the mesh. They may run
  /// over its edge.
  int first_plane = 0;
  int planes = 0;

  MeshGeometry() = default;
  /// Rows start on multiples of `row_align` words.
  MeshGeometry(int cells_along_side, double box_size, int row_align = kRowAlign)
      : side(cells_along_side),
        pitch((2 * (side / 2 + 1) + row_align - 1) / row_align * row_align),
        box(static_cast<float>(box_size)),
        cells_per_length(static_cast<float>(side / box_size)),
        planes(side) {}

  [[nodiscard]] MeshGeometry part(const Interval& stored) const {
    MeshGeometry mesh = *this;
    mesh.first_plane = static_cast<int>(stored.first);
    mesh.planes = static_cast<int>(stored.count);
    return mesh;
  }

  [[nodiscard]] GPUSIM_HD std::int64_t cells() const { return std::int64_t{side} * side * side; }
  [[nodiscard]] GPUSIM_HD int plane_words() const { return side * pitch; }
  [[nodiscard]] GPUSIM_HD std::int64_t words() const {
    return std::int64_t{planes} * plane_words();
  }
  [[nodiscard]] GPUSIM_HD std::int64_t stored_cells() const {
    return std::int64_t{planes} * side * side;
  }

  /// Where a wrapped x lies among the stored planes. One that is not stored gets the last, since a
  /// window may hold nodes that none of its particles needs.
  [[nodiscard]] GPUSIM_HD int plane(int x) const {
    const unsigned after = x - first_plane;
    const unsigned place = after < after + side ? after : after + side;
    const unsigned last = planes - 1;
    return static_cast<int>(place < last ? place : last);
  }

  [[nodiscard]] GPUSIM_HD std::int64_t index(int x, int y, int z) const {
    return std::int64_t{plane(x)} * plane_words() + (y * pitch + z);
  }

  /// For nodes from -side to 2 side - 1.
  [[nodiscard]] GPUSIM_HD int wrap(int node) const {
    return node < 0 ? node + side : node >= side ? node - side : node;
  }

  /// The image of any coordinate in [0, box). Even one that is not finite lands there, so that no
  /// mesh index is ever out of bounds.
  [[nodiscard]] GPUSIM_HD float wrap_coordinate(float x) const {
    const float image = fmaf(-floorf(x * inverse_box_), box, x);
    const float raised = image < 0 ? image + box : image;
    const float lowered = raised >= box ? raised - box : raised;
    return lowered >= 0 && lowered < box ? lowered : 0.0F;
  }

  /// The cell of a coordinate in [0, box).
  [[nodiscard]] GPUSIM_HD int cell(float x) const {
    const auto index = static_cast<int>(x * cells_per_length);
    return index < side ? index : side - 1;
  }

  /// The cell of any coordinate's image. Folding an isolated system so keeps neighbours together.
  [[nodiscard]] GPUSIM_HD int folded_cell(float x) const {
    return wrap(static_cast<int>(wrap_coordinate(x) * cells_per_length));
  }

  /// The shortest image of a separation.
  [[nodiscard]] GPUSIM_HD float nearest_image(float dx) const {
    return fmaf(-rintf(dx * inverse_box_), box, dx);
  }

 private:
  float inverse_box_ = box > 0 ? 1 / box : 0;
};

}  // namespace gpusim
