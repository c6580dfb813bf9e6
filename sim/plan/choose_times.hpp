#pragma once

#include "io/input/remarks.hpp"
#include "sim/plan/few_bodies.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Times this close are the same. GADGET-4 writes the present day as 0.9999999999999999.
inline constexpr double kTimeRounding = 1e-9;

/// The start and the end.
TimeConfig choose_times(const Config& request, const InputFacts& facts, Remarks& remarks);

/// `config.time` with the kind of steps, for `config.gravity`. `few` is for point masses whose
/// softening the plan chose.
TimeConfig choose_steps(const Config& request, const Config& config, const InputFacts& facts,
                        const std::optional<FewBodyScales>& few, Remarks& remarks);

/// Throws InputError unless H^2 is positive up to `end`, from long before `start`: the growth
/// factors are integrated from there.
void check_expansion(const Cosmology& cosmology, double start, double end);

}  // namespace gpusim
