#pragma once

#include <cstdint>

#include "layouts/host_device.hpp"

namespace gpusim {

struct FourWords {
  std::uint32_t v[4];
};

/// Philox4x32-10 (Salmon et al. 2011). Its numbers are those of Random123, which is not
/// used, so that conda-forge alone can build gpusim.
GPUSIM_HD FourWords philox(FourWords words, std::uint64_t key) {
  auto low_key = static_cast<std::uint32_t>(key);
  auto high_key = static_cast<std::uint32_t>(key >> 32U);
  GPUSIM_UNROLL
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53U} * words.v[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57U} * words.v[2];
    words = {{static_cast<std::uint32_t>(second >> 32U) ^ words.v[1] ^ low_key,
              static_cast<std::uint32_t>(second),
              static_cast<std::uint32_t>(first >> 32U) ^ words.v[3] ^ high_key,
              static_cast<std::uint32_t>(first)}};
    low_key += 0x9e3779b9U;
    high_key += 0xbb67ae85U;
  }
  return words;
}

}  // namespace gpusim
