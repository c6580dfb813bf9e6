#pragma once

#include <cstdint>

#include "io/input/remarks.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// `output`, with its times as the run will meet them, and the spectrum's mesh.
OutputConfig choose_outputs(OutputConfig output, const TimeConfig& time, const InputFacts& facts,
                            Remarks& remarks);

/// Two cells to a mean spacing, up to 512 a side; and beyond that, one.
int default_power_mesh(std::int64_t particles);

}  // namespace gpusim
