#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

/// A bijection of 64-bit words in which every input bit reaches every output bit.
GPUSIM_HD std::uint64_t scramble(std::uint64_t word) {
  word = (word ^ (word >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  word = (word ^ (word >> 27U)) * 0x94d049bb133111ebULL;
  return word ^ (word >> 31U);
}

/// A seeded permutation of 0 .. count - 1 that takes no memory: a Feistel network over the next
/// power of two, applied again until the result is in range.
class Shuffle {
 public:
  Shuffle(std::int64_t count, std::uint64_t seed, std::uint64_t draw) : count_(count) {
    unsigned bits = 2;
    while ((std::int64_t{1} << bits) < count) ++bits;
    low_bits_ = bits / 2;
    high_bits_ = bits - low_bits_;
    std::uint64_t state = scramble(scramble(seed + kGolden) + draw);
    for (std::uint32_t& key : keys_) key = static_cast<std::uint32_t>(scramble(state += kGolden));
  }

  [[nodiscard]] GPUSIM_HD std::uint32_t operator()(std::uint32_t index) const {
    do {
      std::uint32_t low = index & ((1U << low_bits_) - 1);
      std::uint32_t high = index >> low_bits_;
      GPUSIM_UNROLL
      for (int round = 0; round < kRounds; round += 2) {
        low ^= noise(high, keys_[round]) >> (32 - low_bits_);
        high ^= noise(low, keys_[round + 1]) >> (32 - high_bits_);
      }
      index = high << low_bits_ | low;
    } while (index >= count_);
    return index;
  }

 private:
  static constexpr int kRounds = 8;
  static constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15ULL;

  /// Its high bits depend on all bits of `half`.
  GPUSIM_HD static std::uint32_t noise(std::uint32_t half, std::uint32_t key) {
    const std::uint32_t product = (half ^ key) * 0x9e3779b1U;
    return (product ^ (product >> 15U)) * 0x85ebca6bU;
  }

  std::int64_t count_;
  unsigned low_bits_ = 0;
  unsigned high_bits_ = 0;
  std::uint32_t keys_[kRounds] = {};
};

/// Writes out a shuffle, for for_each.
struct ListShuffle {
  Shuffle shuffle;
  std::uint32_t* permutation;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    permutation[slot] = shuffle(static_cast<std::uint32_t>(slot));
  }
};

}  // namespace gpusim
