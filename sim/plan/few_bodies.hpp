#pragma once

#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// What point masses need of a softened leapfrog, in the run's units.
struct FewBodyScales {
  double softening = 0;
  double accuracy = 1;      ///< The largest time.accuracy that follows their orbits.
  double acceleration = 0;  ///< The largest that lasts: in the tightest binary, at its mean size.

  /// Throws InputError if a run of that length would take too many steps.
  void require_affordable(double chosen_accuracy, double span) const;
};

/// From facts.few_bodies, for a run that lasts `span`. Throws InputError if two of them collide.
FewBodyScales few_body_scales(const InputFacts& facts, double span, bool has_host);

/// To three digits, so that a choice is easy to read and to type again.
double three_digits(double value);

}  // namespace gpusim
