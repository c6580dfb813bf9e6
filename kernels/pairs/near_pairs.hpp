#pragma once

#include "kernels/pairs/region.hpp"

namespace gpusim {

/// TreePM's short-range forces on a few active particles, from all their pairs. That needs no sort,
/// since the sums are in fixed point.
class NearPairSums {
 public:
  explicit NearPairSums(Device& device);

  /// Whether that is quicker than a tree, and as exact.
  [[nodiscard]] static bool suit(const Bodies& bodies, const ActiveSet& active);

  /// `region` must hold their sources, and `scratch` have room for an index of each.
  void operator()(const Bodies& bodies, const Region& region, const ActiveSet& active,
                  std::uint32_t* scratch) const;

 private:
  Buffer<std::uint64_t> sums_;  ///< Three for each target, after the count of the sources.
};

}  // namespace gpusim
