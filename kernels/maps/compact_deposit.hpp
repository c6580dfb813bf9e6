#pragma once

#include "kernels/maps/mode_rows.hpp"

namespace gpusim {

/// Adds compact particles of that fixed-point mass to a field that records carries, by TSC. Their
/// lattice keeps neighbours together, so it needs no list.
void deposit_compact(const ShiftedParticles& particles, float mass, const DensityField& field);

}  // namespace gpusim
