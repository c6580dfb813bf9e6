#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>

#include "kernels/backend/for_each.cuh"
#include "kernels/particles/lattice_sections.hpp"
#include "kernels/physics/shuffle.hpp"

#ifdef __CUDACC__
#include "kernels/particles/patch_box.cuh"
#endif

// The one way in which compact particles change: each block of a section gets new values, new
// scales that span them, and new codes. change(site, slot, values) is given a particle's values as
// they are, and its slot in the section.

namespace gpusim {

/// Sets of the six components, with a bit for each. The others keep their scales and their codes.
inline constexpr unsigned kDisplacements = 0b000111, kVelocities = 0b111000;

namespace block_encoding {

inline constexpr int kSites = kBlockSide * kBlockSide * kBlockSide;
inline constexpr int kThreads = 128, kEach = kSites / kThreads;  ///< For a block, on a GPU.

/// Takes the bits of a float to an integer of the same order, and back. NaN lies beyond all, and so
/// spoils its block instead of getting lost.
GPUSIM_HD int ordered(int bits) { return bits < 0 ? bits ^ INT_MAX : bits; }
GPUSIM_HD int key_of(float value) { return ordered(static_cast<int>(as_word(value))); }

/// In linear growth a block's values only scale, and so would keep their codes: every small change
/// from that would be rounded away, in each step alike. Margins of up to 1/32 of the span, which
/// are a hash of its ends, give each step another grid, so that the errors do not add up.
GPUSIM_HD std::array<float, 2> with_margins(int least, int greatest) {
  const float low = as_float(ordered(least)), high = as_float(ordered(greatest));
  const std::uint64_t hash =
      scramble(std::uint64_t{static_cast<Word>(least)} << 32U | static_cast<Word>(greatest));
  const float unit = (high - low) * 0x1p-37F;
  return {fmaf(-unit, static_cast<float>(static_cast<Word>(hash)), low),
          fmaf(unit, static_cast<float>(static_cast<Word>(hash >> 32U)), high)};
}

struct Rounding {
  float low, per_step;
};

struct Encoder {
  CompactParticles particles;
  LatticeSection section;
  unsigned components;

  struct Block {
    Int3 corner, size;
    std::uint32_t first_slot;

    GPUSIM_HD static Int3 place(unsigned item) {
      return {static_cast<int>(item / (kBlockSide * kBlockSide)),
              static_cast<int>(item / kBlockSide % kBlockSide),
              static_cast<int>(item % kBlockSide)};
    }
    [[nodiscard]] GPUSIM_HD bool has(int item) const {
      const Int3 at = place(item);
      return at.x < size.x && at.y < size.y && at.z < size.z;
    }
    /// A thread without a site takes the first again, so that no branch keeps its loads apart.
    [[nodiscard]] GPUSIM_HD int item_of(int thread, int i) const {
      return has(thread + i * kThreads) ? thread + i * kThreads : 0;
    }
    [[nodiscard]] GPUSIM_HD Int3 site(int item) const {
      const Int3 at = place(item);
      return {corner.x + at.x, corner.y + at.y, corner.z + at.z};
    }
  };

  /// 1 if a tile is two blocks long, or else 0.
  [[nodiscard]] GPUSIM_HD unsigned halves(int index) const {
    return section.tile[index] > kBlockSide ? 1 : 0;
  }
  [[nodiscard]] GPUSIM_HD unsigned blocks_of_tile() const {
    return 1U << (halves(0) + halves(1) + halves(2));
  }
  [[nodiscard]] std::int64_t blocks() const {
    return std::int64_t{section.tiles} * blocks_of_tile();
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t slots_before(const Int3& at) const {
    return (at.x * section.tile.y + at.y) * section.tile.z + at.z;
  }

  [[nodiscard]] GPUSIM_HD Block block(std::uint32_t number) const {
    const auto take_half = [&](int index) {
      const unsigned half = number & halves(index);
      number >>= halves(index);
      return static_cast<int>(half) * kBlockSide;
    };
    const int z = take_half(2), y = take_half(1), x = take_half(0);
    const Int3 first = section.corner(number);
    return {{first.x + x, first.y + y, first.z + z},
            {section.tile.x - x, section.tile.y - y, section.tile.z - z},
            number * section.tile_slots() + slots_before({x, y, z})};
  }

  [[nodiscard]] GPUSIM_HD Six<float> values(const Block& block, int item) const {
    return particles.values(block.site(item), particles.row_of(block.site(item)));
  }

  template <class Change>
  [[nodiscard]] GPUSIM_HD Six<float> changed(const Block& block, int item,
                                             const Change& change) const {
    Six<float> own = values(block, item);
    change(block.site(item), block.first_slot + slots_before(Block::place(item)), own);
    return own;
  }

  [[nodiscard]] GPUSIM_HD bool changes(int component) const {
    return (components >> component & 1U) != 0;
  }

  /// Given the least and the greatest key of a component. All of the block must have been read.
  [[nodiscard]] GPUSIM_HD Rounding rescale(const Block& block, int component, int least,
                                           int greatest) const {
    const auto [low, high] = with_margins(least, greatest);
    const float step = (high - low) / static_cast<float>(particles.largest_code(component));
    if (changes(component)) {
      particles.scales(block.corner).low.of[component] = low;
      particles.scales(block.corner).step.of[component] = step;
    }
    return {low, step > 1e-30F ? 1 / step : 0};
  }

  GPUSIM_HD void store(const Block& block, int item, const Six<float>& exact,
                       const Rounding* roundings) const {
    const std::int64_t row = particles.row_of(block.site(item));
    Six<Word> codes =
        components == (kDisplacements | kVelocities) ? Six<Word>{} : particles.codes(row);
    GPUSIM_UNROLL
    for (int c = 0; c < 6; ++c) {
      const float rounded = fmaf(exact.of[c] - roundings[c].low, roundings[c].per_step, 0x1p23F);
      if (changes(c)) codes.of[c] = as_word(rounded) & particles.largest_code(c);
    }
    particles.set_codes(row, codes);
  }
};

template <class Change>
void encode_on_cpu(const Encoder encoder, const Change change, std::uint32_t number) {
  const auto block = encoder.block(number);
  Six<float> values[kSites];
  int least[6], greatest[6];
  std::ranges::fill(least, INT_MAX);
  std::ranges::fill(greatest, INT_MIN);
  for (int item = 0; item < kSites; ++item) {
    if (!block.has(item)) continue;
    values[item] = encoder.changed(block, item, change);
    for (int c = 0; c < 6; ++c) {
      least[c] = std::min(least[c], key_of(values[item].of[c]));
      greatest[c] = std::max(greatest[c], key_of(values[item].of[c]));
    }
  }
  Rounding roundings[6];
  for (int c = 0; c < 6; ++c) roundings[c] = encoder.rescale(block, c, least[c], greatest[c]);
  for (int item = 0; item < kSites; ++item) {
    if (block.has(item)) encoder.store(block, item, values[item], roundings);
  }
}

#ifdef __CUDACC__
/// In shared memory.
struct Spans {
  /// The least keys, and then the least of their complements, so that one minimum serves both.
  int of_warp[12][kThreads / kWarpSize];
  Rounding roundings[6];
};

/// By kThreads threads in whole warps, which wait() for each other. values_of(i, item) gives the
/// new values of a thread's `i`th item.
template <class ValuesOf, class Wait>
__device__ void encode_as_team(const Encoder& encoder, const Encoder::Block& block, int thread,
                               Spans& spans, ValuesOf values_of, Wait wait) {
  Six<float> values[kEach];
  repeat<kEach>([&](int i) { values[i] = values_of(i, block.item_of(thread, i)); });
  repeat<12>([&](int n) {
    int least = INT_MAX;
    repeat<kEach>([&](int i) {
      const int key = key_of(values[i].of[n % 6]);
      least = min(least, n < 6 ? key : ~key);
    });
    least = warp_min(least);
    if (thread % kWarpSize == 0) spans.of_warp[n][thread / kWarpSize] = least;
  });
  wait();
  if (thread < 6) {
    int least = INT_MAX, complement = INT_MAX;
    repeat<kThreads / kWarpSize>([&](int warp) {
      least = min(least, spans.of_warp[thread][warp]);
      complement = min(complement, spans.of_warp[6 + thread][warp]);
    });
    spans.roundings[thread] = encoder.rescale(block, thread, least, ~complement);
  }
  wait();
  repeat<kEach>([&](int i) {
    const int item = thread + i * kThreads;
    if (block.has(item)) encoder.store(block, item, values[i], spans.roundings);
  });
}

template <class Change>
__global__ void __launch_bounds__(kThreads)
    encode_on_gpu(const __grid_constant__ Encoder encoder, const __grid_constant__ Change change) {
  __shared__ Spans spans;
  const Encoder::Block block = encoder.block(blockIdx.x);
  encode_as_team(
      encoder, block, threadIdx.x, spans,
      [&](int /*i*/, int item) { return encoder.changed(block, item, change); },
      [] { __syncthreads(); });
}
#endif

}  // namespace block_encoding

template <class Change>
void encode_blocks(ParticleStore& particles, const LatticeSection& section, unsigned components,
                   const Change& change) {
  using namespace block_encoding;
  const Encoder encoder{particles.pointers().compact.particles, section, components};
#ifdef __CUDACC__
  if (particles.device().kind() == DeviceKind::gpu) {
    encode_on_gpu<<<encoder.blocks(), kThreads>>>(encoder, change);
    return check_launch();
  }
#endif
#pragma omp parallel for schedule(static)
  for (std::int64_t number = 0; number < encoder.blocks(); ++number)
    encode_on_cpu(encoder, change, static_cast<std::uint32_t>(number));
}

/// Of whole planes of the lattice, from a block's first. The slots mean nothing.
template <class Change>
void encode_planes(ParticleStore& particles, const Interval& planes, unsigned components,
                   const Change& change) {
  for (const LatticeSection& section : cut_into_sections(particles.format().compact.side, planes,
                                                         {kBlockSide, kBlockSide, kBlockSide}))
    encode_blocks(particles, section, components, change);
}

}  // namespace gpusim
