#include <algorithm>
#include <bit>

#include "kernels/stages/order/sorted_order.cuh"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

/// Bins along the Z-order curve: single cells, or on a mesh of over 256 a side, cubes of cells.
class MortonBins {
 public:
  explicit MortonBins(const MeshGeometry& mesh)
      : side_bits_(std::max(kTileBits, static_cast<int>(std::bit_width(mesh.side - 1U)))),
        bin_bits_(std::max(0, side_bits_ - kCurveBits)) {}

  [[nodiscard]] std::int64_t tiles() const { return 1LL << 3 * (side_bits_ - kTileBits); }
  [[nodiscard]] std::int64_t per_tile() const { return 1LL << 3 * (kTileBits - bin_bits_); }

  [[nodiscard]] GPUSIM_HD std::uint32_t of(const Int3& cell) const {
    return dilate(cell.x >> bin_bits_) << 2U | dilate(cell.y >> bin_bits_) << 1U |
           dilate(cell.z >> bin_bits_);
  }

 private:
  static constexpr int kTileBits = std::countr_zero(unsigned{kTileSide});
  static constexpr int kCurveBits = 8;

  /// Puts two zeros after each of eight bits.
  GPUSIM_HD static std::uint32_t dilate(std::uint32_t bits) {
    bits = (bits | bits << 8U) & 0x00f00fU;
    bits = (bits | bits << 4U) & 0x0c30c3U;
    return (bits | bits << 2U) & 0x249249U;
  }

  int side_bits_;
  int bin_bits_;
};

const Registration morton_registration(
    {.stage = OrderStage::kKey,
     .name = "morton",
     .description = "along a Z-order curve, and sorted again when that pays",
     .reorders = true,
     .extra_bytes = SortedOrder<MortonBins>::extra_bytes,
     .make = make_stage<SortedOrder<MortonBins>>});

}  // namespace
}  // namespace gpusim
