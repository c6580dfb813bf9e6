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
  const double spacing = box / per_side;
  const LinearField field(facts.linear, box, kEarliestStart, 1);
  const double sigma_today = std::sqrt(field.variance_below(M_PI / spacing));
  const auto is_too_late = [&](double a) {
    return field.growth(a) * sigma_today > most_sigma || (request.accuracy && 4 * a > first_output);
  };
  const auto is_rounded = [&](double a) {
    return field.rounding_error(field.growth(a), spacing) > (request.accuracy ? 3e-4 : 2e-3);
  };
  while (start > 1.5 * kEarliestStart && is_too_late(start) && !is_rounded(start / 2)) start /= 2;
  while (is_rounded(start) && 2 * start <= std::min(first_output, request.time.end.value_or(1) / 2))
    start *= 2;
  return start;
}

}  // namespace gpusim
