#pragma once

#include "sim/plan/accuracy/step_history.hpp"

namespace gpusim {

/// An upper estimate of the relative error in the number of halos whose M200c is over that of
/// `members` of the finest particles, at scale factor `a`. It is the error of the mean: the halos
/// of one box also scatter across that mass. It is 0 while there are no such halos.
double halo_count_error(const LinearField& field, const Numerics& run, const StepHistory& steps,
                        double a, double members);

}  // namespace gpusim
