#pragma once

#include <cstdint>

#include "kernels/halos/union_find.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/physics/mesh_geometry.hpp"

namespace gpusim {

/// Cells so small that any two particles in one are friends. Sets of cells, and not of particles,
/// then have to be joined, and one pair of friends joins two cells however crowded they are.
struct LinkGrid {
  static constexpr int kMostCells = 1 << 21;  ///< Along a side, so that a key has 63 bits.

  MeshGeometry box;  ///< Only its wrapping is used.
  float length;      ///< The linking length.
  int side;
  int search_cells;  ///< How many cells apart friends can be.

  /// The planes of constant x that may hold particles. Keys count x from the first of them.
  int first_plane = 0;
  int planes = 0;

  /// Throws std::logic_error under shortest_length().
  LinkGrid(float box_size, float linking_length);

  /// The same cells, for the particles of a slab. It may run over the box's edge.
  [[nodiscard]] LinkGrid part(const Interval& slab) const;

  /// As a fraction of the box.
  static constexpr double shortest_length() { return 2.0 / kMostCells; }

  [[nodiscard]] GPUSIM_HD std::uint64_t key(int x, int y, int z) const {
    return (static_cast<std::uint64_t>(x) * side + y) * side + z;
  }
  /// After every cell's: for a particle that does not link.
  [[nodiscard]] GPUSIM_HD std::uint64_t unlinked_key() const { return key(side, 0, 0); }
  /// After the key of every cell that a particle may look into.
  [[nodiscard]] std::uint64_t end_key() const;
  [[nodiscard]] int key_bits() const;
};

/// Particles in the order of their cells' keys. Empty cells take no memory.
struct CellList {
  const std::uint64_t* keys;
  const std::uint32_t* slots;
  std::uint32_t count;
};

/// Writes each slot's number and the key of its cell, to be sorted.
void write_cell_keys(Device& device, const AnyView& particles, std::int64_t count,
                     const LinkGrid& grid, std::uint64_t* keys, std::uint32_t* slots);

/// Only the keys, of `count` slots that are listed already.
void key_listed_slots(Device& device, const AnyView& particles, std::int64_t count,
                      const LinkGrid& grid, std::uint64_t* keys, std::uint32_t* slots);

/// Leaves in `sets`, whose items are places in the list, the groups of friends of friends.
/// `directory` is scratch, of cells.count + 2 words.
void link_cells(Device& device, const AnyView& particles, const LinkGrid& grid,
                const CellList& cells, std::uint32_t* directory, UnionFind sets);

}  // namespace gpusim
