#pragma once

#include <optional>

#include "io/input/remarks.hpp"
#include "sim/plan/accuracy/cheapest_plan.hpp"
#include "sim/plan/input_facts.hpp"

// Both throw InputError where [accuracy] cannot be met, and say what would meet it.

namespace gpusim {

/// `request`, with the keys of the cheapest plan that meets its [accuracy]. They do not count as
/// given. `config` is the same, with its start, its end and its output times filled in. It searches
/// for `plan` only if that is empty.
Config meet_accuracy(Config request, const Config& config, const InputFacts& facts,
                     std::optional<CheapestPlan>& plan, Remarks& remarks);

/// The generate.per_side of that plan. `facts` are those of any other.
int choose_per_side(const Config& request, const InputFacts& facts);

/// Whether the model of the errors applies: to a comoving run of many particles with a known
/// spectrum.
bool has_error_model(const Config& config, const InputFacts& facts);

}  // namespace gpusim
