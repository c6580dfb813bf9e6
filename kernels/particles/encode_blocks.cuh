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
inline constexpr unsigned kDisplacements = 0b000111, kVelocities = 0b111000, kAllSix = 0b111111;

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

GPUSIM_HD bool has_component(unsigned components, int component) {
  return (components >> component & 1U) != 0;
}

/// Given the least and the greatest key of a component. All of the block must have been read.
/// Whole particles that have parted by more than a box get codes that go once round it.
GPUSIM_HD Rounding rescale(const CompactParticles& particles, BlockScales& scales,
                           unsigned components, int component, int least, int greatest) {
  const auto [low, high] = with_margins(least, greatest);
  const auto largest = static_cast<float>(largest_code(particles.width(), component));
  const bool wraps = components == kAllSix && component < 3 && high - low > particles.box();
  const float step = (wraps ? particles.box() : high - low) / (wraps ? largest + 1 : largest);
  if (has_component(components, component)) {
    scales.low.of[component] = low;
    scales.step.of[component] = step;
  }
  return {low, step > 1e-30F ? 1 / step : 0};
}

/// Into the particle whose first word that is.
GPUSIM_HD void store(const CompactParticles& particles, int width, Word* first, unsigned components,
                     const Six<float>& exact, const Rounding* roundings) {
  Six<Word> codes = components == kAllSix ? Six<Word>{} : particles.codes(first, width);
  GPUSIM_UNROLL
  for (int c = 0; c < 6; ++c) {
    const float rounded = fmaf(exact.of[c] - roundings[c].low, roundings[c].per_step, 0x1p23F);
    if (has_component(components, c)) codes.of[c] = as_word(rounded) & largest_code(width, c);
  }
  particles.set_codes(first, codes, width);
}

struct Encoder {
  CompactParticles particles;
  LatticeSection section;
  unsigned components;

  struct Block {
    Int3 corner, size;
    std::uint32_t first_slot;

    [[nodiscard]] GPUSIM_HD bool has(int item) const {
      const Int3 at = site_in_block(item);
      return at.x < size.x && at.y < size.y && at.z < size.z;
    }
    [[nodiscard]] GPUSIM_HD Int3 site(int item) const {
      const Int3 at = site_in_block(item);
      return {corner.x + at.x, corner.y + at.y, corner.z + at.z};
    }
  };

  [[nodiscard]] std::int64_t blocks() const {
    return std::int64_t{section.tiles} * section.tile_blocks();
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t slots_before(const Int3& at) const {
    return (at.x * section.tile.y + at.y) * section.tile.z + at.z;
  }

  [[nodiscard]] GPUSIM_HD Block block(std::uint32_t number) const {
    const Int3 at = section.block_origin(number);
    number >>= section.halves(0) + section.halves(1) + section.halves(2);
    const Int3 first = section.corner(number);
    return {{first.x + at.x, first.y + at.y, first.z + at.z},
            {section.tile.x - at.x, section.tile.y - at.y, section.tile.z - at.z},
            number * section.tile_slots() + slots_before(at)};
  }

  template <class Change>
  [[nodiscard]] GPUSIM_HD Six<float> changed(const Block& block, int item,
                                             const Change& change) const {
    Six<float> own = particles.values(block.site(item), particles.row_of(block.site(item)));
    change(block.site(item), block.first_slot + slots_before(site_in_block(item)), own);
    return own;
  }

  GPUSIM_HD void store_item(const Block& block, int item, const Six<float>& exact,
                            const Rounding* roundings) const {
    if (!block.has(item)) return;
    store(particles, particles.width(), &particles.word(particles.row_of(block.site(item)), 0),
          components, exact, roundings);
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
  for (int c = 0; c < 6; ++c) {
    roundings[c] = rescale(encoder.particles, encoder.particles.scales(block.corner),
                           encoder.components, c, least[c], greatest[c]);
  }
  for (int item = 0; item < kSites; ++item)
    encoder.store_item(block, item, values[item], roundings);
}

#ifdef __CUDACC__
/// In shared memory.
struct Spans {
  /// The least keys, and then the least of their complements, so that one minimum serves both.
  int of_warp[12][kThreads / kWarpSize];
  Rounding roundings[6];
};

/// Leaves a block's roundings in `spans`. It is for kThreads threads in whole warps, which wait()
/// for each other. A thread's minimum passes over a NaN, but a mesh gives that to all or to none.
template <class Wait>
__device__ void rescale_as_team(const CompactParticles& particles, BlockScales& scales,
                                unsigned components, const Six<float>* values, unsigned thread,
                                Spans& spans, Wait wait) {
  repeat<6>([&](int c) {
    float low = values[0].of[c], high = low;
    repeat<kEach - 1>([&](int i) {
      low = fminf(low, values[i + 1].of[c]);
      high = fmaxf(high, values[i + 1].of[c]);
    });
    const int least = warp_min(key_of(low)), complement = warp_min(~key_of(high));
    if (thread % kWarpSize != 0) return;
    spans.of_warp[c][thread / kWarpSize] = least;
    spans.of_warp[6 + c][thread / kWarpSize] = complement;
  });
  wait();
  if (thread < 6) {
    int least = INT_MAX, complement = INT_MAX;
    repeat<kThreads / kWarpSize>([&](int warp) {
      least = min(least, spans.of_warp[thread][warp]);
      complement = min(complement, spans.of_warp[6 + thread][warp]);
    });
    spans.roundings[thread] = rescale(particles, scales, components, thread, least, ~complement);
  }
  wait();
}

template <class Change>
__global__ void __launch_bounds__(kThreads)
    encode_on_gpu(const __grid_constant__ Encoder encoder, const __grid_constant__ Change change) {
  __shared__ Spans spans;
  const Encoder::Block block = encoder.block(blockIdx.x);
  const auto item_of = [](int i) { return static_cast<int>(threadIdx.x) + i * kThreads; };
  Six<float> values[kEach];
  // A thread without a site takes the first again, so that no branch keeps its loads apart.
  repeat<kEach>([&](int i) {
    values[i] = encoder.changed(block, block.has(item_of(i)) ? item_of(i) : 0, change);
  });
  rescale_as_team(encoder.particles, encoder.particles.scales(block.corner), encoder.components,
                  values, threadIdx.x, spans, [] { __syncthreads(); });
  repeat<kEach>([&](int i) { encoder.store_item(block, item_of(i), values[i], spans.roundings); });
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
