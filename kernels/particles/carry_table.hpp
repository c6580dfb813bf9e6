#pragma once

#include <bit>
#include <cstdint>

#include "kernels/backend/atomics.hpp"

namespace gpusim {

/// The high words of the few cells whose mass passes 32 bits, in a hash table.
struct CarryTable {
  struct Entry {
    std::uint64_t key;  ///< Zero while free.
    std::uint64_t carries;

    [[nodiscard]] GPUSIM_HD int x() const { return static_cast<int>(key >> 40U); }
  };

  Entry* entries = nullptr;  ///< Null where carries are dropped.
  std::uint32_t mask = 0;

  /// Each entry stands for a fixed-point mass of 2^32 or more, so this many are never over a
  /// quarter full.
  static std::int64_t capacity_for(std::uint64_t total_fixed_mass) {
    return static_cast<std::int64_t>(std::bit_ceil(4 * ((total_fixed_mass >> 32U) + 1)));
  }

  GPUSIM_HD void add(int x, int y, int z, std::uint64_t carries) const {
    insert(*this, x, y, z, carries);
  }

  [[nodiscard]] GPUSIM_HD std::uint64_t at(int x, int y, int z) const {
    const std::uint64_t key = key_of(x, y, z);
    for (std::uint32_t slot = first_slot(x, y, z);; ++slot) {
      const Entry& entry = entries[slot & mask];
      if (entry.key == 0) return 0;
      if (entry.key == key) return entry.carries;
    }
  }

 private:
  /// Rare, so out of line.
  GPUSIM_HD_OUTLINE static void insert(CarryTable table, int x, int y, int z,
                                       std::uint64_t carries) {
    const std::uint64_t key = key_of(x, y, z);
    for (std::uint32_t slot = first_slot(x, y, z);; ++slot) {
      Entry& entry = table.entries[slot & table.mask];
      const std::uint64_t owner = atomic_claim(entry.key, key);
      if (owner == 0 || owner == key) {
        atomic_add(entry.carries, carries);
        return;
      }
    }
  }

  GPUSIM_HD static std::uint64_t key_of(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return 1 + (x << 40U | y << 20U | z);
  }

  /// Neighbours along z get neighbouring entries, so that a row's look-ups share cache lines.
  GPUSIM_HD static std::uint32_t first_slot(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    return ((x * 0x9e3779b1U + y * 0x85ebca6bU) >> 8U) + z;
  }
};

}  // namespace gpusim
