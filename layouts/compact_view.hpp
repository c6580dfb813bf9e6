#pragma once

#include <cstdint>

#include "layouts/codecs/compact.hpp"

// The deposit and the gather take compact particles a section at a time, and count the slots of
// each from zero, tile after tile. So 32 bits are enough, and every tile is a patch.

namespace gpusim {

/// Consecutive tiles of one shape, out of a box of them in a lattice. The last index is fastest,
/// both among the tiles and within each.
struct LatticeSection {
  Int3 origin{};  ///< Of the box: a corner of a block.
  Int3 tile{};    ///< Its sites along each index: up to 16.
  std::uint32_t first_tile = 0, tiles = 0;
  std::int64_t first_patch = 0;  ///< The tiles of all the sections before it.
  Divisor by_tile, by_tiles_y, by_tiles_z, by_y, by_z;

  [[nodiscard]] GPUSIM_HD std::uint32_t tile_slots() const { return by_tile.value(); }
  [[nodiscard]] std::int64_t slots() const { return std::int64_t{tiles} * tile_slots(); }

  /// The first site of one of the section's tiles.
  [[nodiscard]] GPUSIM_HD Int3 corner(std::uint32_t index) const {
    index += first_tile;
    const int z = by_tiles_z.take_digit(index), y = by_tiles_y.take_digit(index);
    return {origin.x + static_cast<int>(index) * tile.x, origin.y + y * tile.y,
            origin.z + z * tile.z};
  }

  /// 1 if a tile is two blocks long along that index, or else 0.
  [[nodiscard]] GPUSIM_HD unsigned halves(int index) const {
    return tile[index] > kBlockSide ? 1 : 0;
  }
  [[nodiscard]] GPUSIM_HD unsigned tile_blocks() const {
    return 1U << (halves(0) + halves(1) + halves(2));
  }

  /// The first site of one of a tile's blocks, from the tile's corner.
  [[nodiscard]] GPUSIM_HD Int3 block_origin(unsigned number) const {
    const auto take_half = [&](int index) {
      const unsigned half = number & halves(index);
      number >>= halves(index);
      return static_cast<int>(half) * kBlockSide;
    };
    const int z = take_half(2), y = take_half(1), x = take_half(0);
    return {x, y, z};
  }

  [[nodiscard]] GPUSIM_HD Int3 site(std::uint32_t slot) const {
    auto within = static_cast<std::uint32_t>(by_tile.take_digit(slot));
    const int k = by_z.take_digit(within), j = by_y.take_digit(within);
    const Int3 first = corner(slot);
    return {first.x + static_cast<int>(within), first.y + j, first.z + k};
  }
};

struct CompactPointers {
  CompactParticles particles{};
  LatticeSection section{};
  float* kicked = nullptr;  ///< An array for each axis, by the section's slots.
};

/// As a View, for a section of compact particles.
class CompactView {
 public:
  using Position = Vec3;

  template <class Pointers>
  explicit CompactView(const Pointers& pointers)
      : at_(pointers.compact), slots_(static_cast<std::uint32_t>(at_.section.slots())) {}

  [[nodiscard]] GPUSIM_HD const CompactPointers& pointers() const { return at_; }

  [[nodiscard]] GPUSIM_HD Particle load(std::int64_t slot) const {
    const Int3 site = at_.section.site(static_cast<std::uint32_t>(slot));
    return at_.particles.load(site, at_.particles.row_of(site));
  }
  [[nodiscard]] GPUSIM_HD Vec3 position(std::int64_t slot) const { return load(slot).position; }

  /// It only notes the velocity, which cannot be encoded before all those of its block are known.
  /// The drift is the same for all.
  GPUSIM_HD void store_motion(std::int64_t slot, const Particle& particle) const {
    GPUSIM_UNROLL
    for (unsigned axis = 0; axis < 3; ++axis) {
      at_.kicked[axis * slots_ + static_cast<std::uint32_t>(slot)] =
          particle.velocity[static_cast<int>(axis)];
    }
  }

 private:
  CompactPointers at_;
  std::uint32_t slots_;
};

}  // namespace gpusim
