#pragma once

#include "io/input/remarks.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Times this close are the same. GADGET-4 writes the present day as 0.9999999999999999.
inline constexpr double kTimeRounding = 1e-9;

/// The start, the end and the kind of steps.
TimeConfig choose_times(const Config& request, const InputFacts& facts, Remarks& remarks);

/// Throws InputError unless H^2 is positive up to `end`, from long before `start`: the growth
/// factors are integrated from there.
void check_expansion(const Cosmology& cosmology, double start, double end);

}  // namespace gpusim
