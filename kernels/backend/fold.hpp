#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// Where the folds of fold.cuh gather their results, so that they allocate nothing.
struct FoldScratch {
  static constexpr int kWords = 8;

  Device& device;
  Ranks ranks{};  ///< A fold is over all of them, and collective.
  Buffer<std::uint64_t> words{device, kWords};
};

}  // namespace gpusim
