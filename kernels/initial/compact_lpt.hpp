#pragma once

#include <cstdint>

#include "kernels/initial/generate.hpp"

namespace gpusim {

/// Perturbation theory for compact particles, with one mesh beside them.
void generate_compact(const LptSpec& spec, ParticleStore& particles);

struct CompactLptBytes {
  std::uint64_t on_device = 0, on_host = 0;
};

CompactLptBytes compact_lpt_bytes(int per_side, const NoiseSpec& noise);

}  // namespace gpusim
