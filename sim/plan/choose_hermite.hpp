#pragma once

#include "io/input/remarks.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Whether the particles are point masses under direct sums: because the user says so, because
/// they are a few bodies, or because the run that wrote them took them so. `request` is the user's.
bool are_point_masses(const Config& request, const InputFacts& facts);

/// `config` has its method and its times. This gives it the softening of point masses and, if they
/// move, Hermite's steps. Throws InputError for keys that those cannot heed.
Config with_point_masses(Config config, const InputFacts& facts, Remarks& remarks);

}  // namespace gpusim
