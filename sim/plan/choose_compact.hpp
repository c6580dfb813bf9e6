#pragma once

#include "io/input/remarks.hpp"
#include "layouts/codecs/compact.hpp"
#include "sim/plan/input_facts.hpp"

// `config` has the keys of an outline filled in.

namespace gpusim {

/// Throws InputError if it asks for compact particles, and the run cannot have them.
void check_compact(const Config& config, const InputFacts& facts, Remarks& remarks);

/// Of a run that has passed that check. Its box is 1.
CompactFormat compact_format(const Config& config, const InputFacts& facts);

}  // namespace gpusim
