#pragma once

#include <cstdint>
#include <vector>

#include "kernels/pairs/bodies.hpp"
#include "kernels/particles/active_set.hpp"

namespace gpusim {

/// The part of a periodic box that a short-range tree is built for. It is made of cells so wide
/// that a target's sources all lie within kArm cells of its own. The default is all of space.
struct Region {
  static constexpr int kArm = 2;

  int side = 0;
  float cells_per_length = 0;
  const std::uint32_t* is_near_active = nullptr;  ///< A bit for each cell; null for all cells.
  int first_plane = 0;                            ///< Of the cells of constant x that have targets.
  int planes = 0;

  [[nodiscard]] GPUSIM_HD bool is_everywhere() const {
    return planes == side && is_near_active == nullptr;
  }

  [[nodiscard]] GPUSIM_HD int plane(float x) const {
    const int index = static_cast<int>(x * cells_per_length);
    return index < 0 ? 0 : index < side ? index : side - 1;
  }

  /// A row of bits along z has kArm more at each end, for the cells across the box's face.
  [[nodiscard]] GPUSIM_HD int words_in_row() const { return (side + 2 * kArm + 31) >> 5; }
  [[nodiscard]] GPUSIM_HD std::uint32_t bit(const Vec3& at) const {
    return (plane(at.x) * side + plane(at.y)) * words_in_row() * 32 + kArm + plane(at.z);
  }

  [[nodiscard]] GPUSIM_HD bool has_target(const Vec3& at) const {
    return planes == side || (plane(at.x) >= first_plane && plane(at.x) < first_plane + planes);
  }
  [[nodiscard]] GPUSIM_HD bool has_source(const Vec3& at) const {
    if (planes < side && (plane(at.x) - first_plane + kArm + side) % side >= planes + 2 * kArm)
      return false;
    return is_near_active == nullptr || (is_near_active[bit(at) / 32] >> bit(at) % 32 & 1U) != 0;
  }
};

/// Finds the regions whose trees give the active particles their short-range forces.
class RegionFinder {
 public:
  struct Plan {
    std::vector<Region> regions;
    std::int64_t most_bodies;  ///< No region has more.
  };

  RegionFinder(Device& device, const Problem& problem);

  /// The cells of the active particles, and those around them. It holds until the next.
  [[nodiscard]] Region around(const Bodies& bodies, const ActiveSet& active) const;

  /// That in slabs of up to `capacity` bodies, unless a single plane of targets needs more. The
  /// plan depends on the positions alone, and holds as long.
  [[nodiscard]] Plan plan(const Bodies& bodies, const ActiveSet& active,
                          std::int64_t capacity) const;

 private:
  Region whole_;
  Buffer<std::uint32_t> marks_;  ///< The bits of the cells with active particles; then those near.
  Buffer<std::uint32_t> plane_counts_;
};

}  // namespace gpusim
