#pragma once

#include <functional>
#include <vector>

#include "sim/drivers/bench/effort.hpp"

namespace gpusim {

/// What a row may take in one round.
inline Effort effort_of_a_round(const Effort& whole) {
  return {.least_repeats = 2, .noise = 0, .seconds = whole.seconds / 10};
}

/// One row's timings from all the rounds. Each round counts alike, and their scatter is the noise.
Timing pooled(const std::vector<Timing>& rounds);

/// Whether a row's own time and its step are both known well enough.
bool is_quiet(const BenchRow& row, const Effort& effort);

/// Times rows in rounds, so that a spell of other work on the machine falls on all of them alike.
/// `round` gets an order in which to visit the rows, and says whether all are now quiet. That, or
/// the end of their time, ends the rounds after the third. Returns their number.
int in_rounds(const Effort& effort, std::size_t rows,
              const std::function<bool(const std::vector<std::size_t>&)>& round);

}  // namespace gpusim
