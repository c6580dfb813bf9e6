#include "kernels/backend/counting_sort.cuh"
#include "kernels/particles/patches.hpp"
#include "kernels/particles/tile_list.hpp"

namespace gpusim {
namespace {

std::int64_t tile_count(const MeshGeometry& mesh) {
  const std::int64_t side = tiles_along_side(mesh);
  return side * side * side;
}

struct ListInTile {
  AnyView particles;
  MeshGeometry mesh;
  int tiles;  ///< Along a side.
  std::uint32_t* slots;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t slot) const { return particles.position(slot); }
  [[nodiscard]] GPUSIM_HD std::uint32_t bin(const Vec3& position) const {
    const auto along = [&](float x) { return mesh.folded_cell(x) / kTileSide; };
    return (along(position.x) * tiles + along(position.y)) * tiles + along(position.z);
  }
  GPUSIM_HD void put(std::uint32_t place, std::int64_t slot, const Vec3& /*position*/) const {
    slots[place] = static_cast<std::uint32_t>(slot);
  }
};

}  // namespace

TileList::TileList(Device& device, const MeshGeometry& mesh, std::int64_t capacity)
    : device_(&device),
      mesh_(mesh),
      starts_(device, tile_count(mesh) + 1),
      scan_(device, tile_count(mesh)),
      slots_(device, capacity) {}

void TileList::make(const AnyView& particles, std::int64_t count) {
  counting_sort<Locality::scattered>(
      *device_, scan_, count, ListInTile{particles, mesh_, tiles_along_side(mesh_), slots_.data()},
      starts_.data(), tile_count(mesh_));
}

}  // namespace gpusim
