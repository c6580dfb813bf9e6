#pragma once

#include <cstdint>

#include "kernels/particles/tiled_block.cuh"

// How the tiled GPU kernels read compact particles. They are limited by their instructions, and
// finding a slot's site, words and scales would take a hundred. So a tile is cut into *parts*, of
// two planes of a block each. What a part's particles share is found once and put in shared memory,
// and each thread of a team keeps its own site in every part.

namespace gpusim {

inline constexpr unsigned kPartSites = 2 * kBlockSide * kBlockSide, kPartsOfBlock = kBlockSide / 2;
inline constexpr unsigned kMostParts = 8 * kPartsOfBlock;

/// One site of every part.
struct PartSite {
  unsigned row = 0;
  Vec3 spacings{};
  Word indices = 0;  ///< A byte for each.

  PartSite() = default;
  __device__ PartSite(const CompactParticles& particles, unsigned item) {
    const Int3 at = site_in_block(item);
    row = static_cast<unsigned>(particles.row_of(at));
    const auto along = [&](int axis) { return static_cast<float>(at[particles.axes()[axis]]); };
    spacings = {along(0), along(1), along(2)};
    indices = at.x | at.y << 8U | at.z << 16U;
  }
};

class alignas(16) TilePart {
 public:
  TilePart() = default;

  /// Those of one block follow each other.
  __device__ TilePart(const CompactPointers& at, std::uint32_t tile, unsigned number) {
    const CompactParticles& particles = at.particles;
    const Int3 corner = at.section.corner(tile), size = at.section.tile;
    Int3 first = at.section.block_origin(number / kPartsOfBlock);
    first.x += 2 * static_cast<int>(number % kPartsOfBlock);
    const Int3 site{corner.x + first.x, corner.y + first.y, corner.z + first.z};
    const std::int64_t row = particles.row_of(site);
    const unsigned lane = particles.lane_of(row);
    words_ = &particles.word(row - lane, 0);
    scales_ = &particles.scales(site);
    spacings_ = {particles.spacings(site, 0), particles.spacings(site, 1),
                 particles.spacings(site, 2)};
    const auto last = [&](int index) { return 0x7fU + size[index] - first[index]; };
    last_and_lane_ = last(0) | last(1) << 8U | last(2) << 16U | lane << 24U;
  }

  /// A tile at the lattice's far faces lacks some.
  [[nodiscard]] __device__ bool has(const PartSite& site) const {
    return ((last_and_lane_ - site.indices) & 0x808080U) == 0x808080U;
  }

  [[nodiscard]] __device__ BlockScales& scales() const { return *global(scales_); }
  [[nodiscard]] __device__ Word* first_word(const CompactParticles& particles,
                                            const PartSite& site) const {
    return global(words_) + particles.words_before(site.row + (last_and_lane_ >> 24U));
  }

  [[nodiscard]] __device__ Particle particle(const CompactParticles& particles,
                                             const PartSite& site, const Six<float>& v) const {
    const auto along = [&](int axis) {
      return particles.coordinate(spacings_[axis] + site.spacings[axis], v.of[axis]);
    };
    return {{along(0), along(1), along(2)}, {v.of[3], v.of[4], v.of[5]}, 0, 0};
  }

 private:
  template <class T>
  __device__ static T* global(T* pointer) {
    __builtin_assume(__isGlobal(pointer));
    return pointer;
  }

  Word* words_;  ///< Of the first lane of its first site's run, in a layout of such runs.
  BlockScales* scales_;
  Vec3 spacings_;
  Word last_and_lane_;  ///< A byte for each index of its last site, plus 0x80; and that lane.
};

/// Those of the thread block's tile. All its threads must call it, and it ends with a barrier.
__device__ inline const TilePart* share_parts(const CompactPointers& at) {
  __shared__ TilePart parts[kMostParts];
  if (threadIdx.x < at.section.tile_blocks() * kPartsOfBlock)
    parts[threadIdx.x] = {at, blockIdx.x, threadIdx.x};
  __syncthreads();
  return parts;
}

/// As a SlotReader, but that it gives no slots.
class PartReader {
 public:
  __device__ PartReader(const CompactView& view, const Patch& /*patch*/)
      : at_(view.pointers()),
        parts_(share_parts(at_)),
        site_(at_.particles, threadIdx.x % kPartSites) {}

  template <class InWindow, class Stray>
  __device__ void for_each(InWindow in_window, Stray stray) const {
    unsigned strays = 0;  // A bit for each part.
    const unsigned parts = at_.section.tile_blocks() * kPartsOfBlock;
#pragma unroll 1
    for (unsigned n = threadIdx.x / kPartSites; n < parts; n += blockDim.x / kPartSites) {
      const TilePart part = parts_[n];
      if (part.has(site_) && !in_window(0, load(part))) strays |= 1U << n;
    }
    for (; strays != 0; strays &= strays - 1) stray(0, load(parts_[__ffs(strays) - 1]));
  }

 private:
  [[nodiscard]] __device__ Particle load(const TilePart& part) const {
    const CompactParticles& particles = at_.particles;
    return part.particle(
        particles, site_,
        particles.values(part.scales(), particles.codes(part.first_word(particles, site_))));
  }

  const CompactPointers& at_;
  const TilePart* parts_;
  PartSite site_;
};

}  // namespace gpusim
