#pragma once

#include "sim/plan/survey_input.hpp"

namespace gpusim {

/// Reads all of generate.noise, and refuses one, or an f_nl, that cannot be meant. It is
/// collective.
void check_field(const Config& request, const InputFacts& facts, const Log& log);

}  // namespace gpusim
