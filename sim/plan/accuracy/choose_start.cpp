#include "sim/plan/accuracy/choose_start.hpp"

#include <algorithm>
#include <cmath>

#include "sim/plan/accuracy/linear_field.hpp"

namespace gpusim {

double choose_start(const Config& request, const InputFacts& facts, int per_side) {
  // Under [accuracy], the start must not use up the error: it is earlier, also than the outputs.
  const double most_sigma = request.accuracy ? 0.15 : 0.4;
  double start = request.accuracy ? 0.01 : 0.02;
  double first_output = request.time.end.value_or(1);
  for (const double time : request.output.times) first_output = std::min(first_output, time);

  const double box = facts.universe.box_size;
  const LinearField field(facts.linear, box, kEarliestStart, start);
  const double sigma_today = std::sqrt(field.variance_below(M_PI * per_side / box));
  while (start > 1.5 * kEarliestStart && (field.growth(start) * sigma_today > most_sigma ||
                                          (request.accuracy && 4 * start > first_output)))
    start /= 2;
  return start;
}

}  // namespace gpusim
