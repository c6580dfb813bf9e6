#include "kernels/stages/order/sorted_order.cuh"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

/// Tiles go along z, then through a few along x, then along y. So a tile's neighbours on most sides
/// come soon after it, and find the cells that they share with it still in the cache.
class TileBins {
 public:
  explicit TileBins(const MeshGeometry& mesh) : along_side_(tiles_along_side(mesh)) {}

  [[nodiscard]] std::int64_t tiles() const {
    return std::int64_t{(along_side_ + kSlab - 1) / kSlab * kSlab} * along_side_ * along_side_;
  }
  [[nodiscard]] static std::int64_t per_tile() { return 1; }

  [[nodiscard]] GPUSIM_HD std::uint32_t of(const Int3& cell) const {
    const Int3 tile{cell.x / kTileSide, cell.y / kTileSide, cell.z / kTileSide};
    return ((tile.x / kSlab * along_side_ + tile.y) * kSlab + tile.x % kSlab) * along_side_ +
           tile.z;
  }

 private:
  static constexpr int kSlab = 4;

  int along_side_;
};

const Registration tiles_registration(
    {.stage = OrderStage::kKey,
     .name = "tiles",
     .description = "grouped by tiles of 16 x 16 x 16 cells, and sorted again when that pays",
     .default_on = Devices::both,
     .reorders = true,
     .extra_bytes = SortedOrder<TileBins>::extra_bytes,
     .make = make_stage<SortedOrder<TileBins>>});

}  // namespace
}  // namespace gpusim
