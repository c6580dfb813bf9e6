#pragma once

#include <cstdint>

#include "kernels/backend/buffer.hpp"
#include "layouts/compact_view.hpp"

namespace gpusim {

/// What a ParticleStore has for compact particles, in place of its fields.
struct CompactStore {
  Buffer<Word> words;
  Buffer<BlockScales> blocks;
  float drift = 0;  ///< Since the last kick.

  /// What the deposit or the gather is working on, as in CompactPointers.
  LatticeSection section{};
  float* kicked = nullptr;

  CompactStore() = default;

  /// All its values are zero.
  CompactStore(Device& device, const CompactFormat& format);

  [[nodiscard]] CompactPointers pointers(const CompactFormat& format, const Mapping& mapping) const;

  /// One after the other, so that the sum is the same whether or not a run stops between them.
  void add_drifts(float first, float second) { drift = (drift + first) + second; }
};

}  // namespace gpusim
