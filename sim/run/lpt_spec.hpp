#pragma once

#include "kernels/ops/generate.hpp"
#include "sim/run/scales.hpp"

namespace gpusim {

/// Works out the spectrum and the growth factors for [generate] kind = "lpt". Throws InputError if
/// a spectrum table is unsound, or does not cover the lattice's modes.
LptSpec make_lpt_spec(const Setup& setup, const Scales& scales);

}  // namespace gpusim
