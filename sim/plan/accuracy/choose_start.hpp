#pragma once

#include "io/config/config.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// No start that is chosen is earlier.
inline constexpr double kEarliestStart = 0.00125;

/// time.start for a lattice of `per_side`, where it is left out: early enough that the
/// lattice is still linear, and late enough that it has moved by far more than the mesh's rounding.
/// `facts` has the universe and its linear theory.
double choose_start(const Config& request, const InputFacts& facts, int per_side);

}  // namespace gpusim
