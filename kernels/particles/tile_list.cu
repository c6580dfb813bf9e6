#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/patches.hpp"
#include "kernels/particles/tile_list.hpp"

namespace gpusim {
namespace {

std::int64_t tile_count(const MeshGeometry& mesh) {
  const std::int64_t side = tiles_along_side(mesh);
  return side * side * side;
}

/// Counts each tile's particles; or given `slots`, lists them from where the counters stand.
struct ListInTile {
  AnyView particles;
  MeshGeometry mesh;
  int tiles;  ///< Along a side.
  std::uint32_t* counters;
  std::uint32_t* slots;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t slot) const { return particles.position(slot); }

  GPUSIM_HD void use(std::int64_t slot, const Vec3& position) const {
    const auto along = [&](float x) {
      return mesh.wrap(static_cast<int>(mesh.wrap_coordinate(x) * mesh.cells_per_length)) /
             kTileSide;
    };
    std::uint32_t& counter =
        counters[(along(position.x) * tiles + along(position.y)) * tiles + along(position.z)];
    if (slots == nullptr) return atomic_add_blindly(counter, 1);
    slots[atomic_add(counter, 1)] = static_cast<std::uint32_t>(slot);
  }
};

}  // namespace

TileList::TileList(Device& device, const MeshGeometry& mesh, std::int64_t capacity)
    : device_(&device),
      mesh_(mesh),
      counters_(device, tile_count(mesh)),
      scan_(device, counters_.size()),
      slots_(device, capacity) {}

std::uint64_t TileList::bytes_for(const MeshGeometry& mesh, std::int64_t capacity) {
  return (tile_count(mesh) + capacity) * sizeof(std::uint32_t);
}

void TileList::make(const AnyView& particles, std::int64_t count) {
  ListInTile list{particles, mesh_, tiles_along_side(mesh_), counters_.data(), nullptr};
  device_->clear(counters_.data(), counters_.bytes());
  stream_each(*device_, count, list);
  scan_(counters_.data(), counters_.size());
  list.slots = slots_.data();
  stream_each(*device_, count, list);
}

}  // namespace gpusim
