#pragma once

#include <cstdint>

#include "io/input/remarks.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// `output`, with its times as the run will meet them, and the spectrum's mesh.
OutputConfig choose_outputs(OutputConfig output, const TimeConfig& time, const InputFacts& facts,
                            Remarks& remarks);

/// Two cells to a mean spacing, and one from 512^3 particles on. It is a multiple of any lattice's
/// side, or the lattice's harmonics would alias into spikes.
int default_power_mesh(const InputFacts& facts);

}  // namespace gpusim
