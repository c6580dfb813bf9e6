#pragma once

#include <cstdint>

#include "kernels/initial/generate.hpp"

namespace gpusim {

/// Perturbation theory of up to second order for compact particles, with one mesh beside them.
void generate_compact(const LptSpec& spec, ParticleStore& particles);

std::uint64_t compact_lpt_bytes(int per_side);

}  // namespace gpusim
