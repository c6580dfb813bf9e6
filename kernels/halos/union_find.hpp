#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// Disjoint sets that any number of threads may join at once. A parent is never greater than its
/// child, so a set's root is its least member, in whatever order the links were made.
struct UnionFind {
  std::uint32_t* parents;

  /// It halves the path on the way.
  [[nodiscard]] GPUSIM_HD std::uint32_t root(std::uint32_t item) const {
    for (std::uint32_t above = parent(item); above != item; above = parent(item)) {
      const std::uint32_t higher = parent(above);
      if (higher == above) return above;
      set_parent(item, higher);
      item = higher;
    }
    return item;
  }

  GPUSIM_HD void join(std::uint32_t a, std::uint32_t b) const {
    do {
      a = root(a);
      b = root(b);
    } while (a != b && !adopt(a < b ? a : b, a < b ? b : a));
  }

 private:
#ifdef __CUDA_ARCH__
  [[nodiscard]] __device__ std::uint32_t parent(std::uint32_t item) const {
    return *static_cast<volatile std::uint32_t*>(&parents[item]);
  }
  __device__ void set_parent(std::uint32_t item, std::uint32_t above) const {
    *static_cast<volatile std::uint32_t*>(&parents[item]) = above;
  }
  [[nodiscard]] __device__ bool adopt(std::uint32_t above, std::uint32_t orphan) const {
    return atomicCAS(&parents[orphan], orphan, above) == orphan;
  }
#else
  [[nodiscard]] std::uint32_t parent(std::uint32_t item) const {
    return __atomic_load_n(&parents[item], __ATOMIC_RELAXED);
  }
  void set_parent(std::uint32_t item, std::uint32_t above) const {
    __atomic_store_n(&parents[item], above, __ATOMIC_RELAXED);
  }
  /// Fails if `orphan` is no longer a root.
  [[nodiscard]] bool adopt(std::uint32_t above, std::uint32_t orphan) const {
    std::uint32_t expected = orphan;
    return __atomic_compare_exchange_n(&parents[orphan], &expected, above, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
  }
#endif
};

}  // namespace gpusim
