#pragma once

#include <cstdint>
#include <vector>

#include "kernels/pairs/bodies.hpp"
#include "kernels/particles/active_set.hpp"

namespace gpusim {

/// The part of a periodic box that a short-range tree is built for. It is made of cells that are
/// wider than the cutoff, so a target's sources all lie in its own cell and the 26 around it. The
/// default is all of space.
struct Region {
  int side = 0;
  float cells_per_length = 0;
  const std::uint8_t* is_near_active = nullptr;  ///< By cell; null for all cells.
  int first_plane = 0;                           ///< Of the cells of constant x that have targets.
  int planes = 0;

  [[nodiscard]] GPUSIM_HD bool is_everywhere() const {
    return planes == side && is_near_active == nullptr;
  }

  [[nodiscard]] GPUSIM_HD int plane(float x) const {
    const int index = static_cast<int>(x * cells_per_length);
    return index < 0 ? 0 : index < side ? index : side - 1;
  }
  [[nodiscard]] GPUSIM_HD int cell(const Vec3& at) const {
    return (plane(at.x) * side + plane(at.y)) * side + plane(at.z);
  }

  [[nodiscard]] GPUSIM_HD bool has_target(const Vec3& at) const {
    return planes == side || (plane(at.x) >= first_plane && plane(at.x) < first_plane + planes);
  }
  [[nodiscard]] GPUSIM_HD bool has_source(const Vec3& at) const {
    if (planes < side && (plane(at.x) - first_plane + 1 + side) % side >= planes + 2) return false;
    return is_near_active == nullptr || is_near_active[cell(at)] != 0;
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
  Buffer<std::uint8_t> has_active_, is_near_active_;
  Buffer<std::uint32_t> plane_counts_;
};

}  // namespace gpusim
