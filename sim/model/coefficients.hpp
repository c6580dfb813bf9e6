#pragma once

#include <array>
#include <vector>

#include "kernels/initial/generate.hpp"
#include "sim/model/parameters.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim::model {

/// v = damping v + kick force(x), and then x += drift v, in internal units.
struct Step {
  double damping = 1;
  double kick = 0;
  double drift = 0;
};

/// All that the cosmology gives to a mesh run, in double so that differences of them are smooth.
/// What comes before the first force is linear, and is folded into the weights: so no backward run
/// divides by BullFrog's first damping, which may be zero.
struct Coefficients {
  std::vector<double> amplitudes;   ///< As in LptSpec.
  std::array<double, 4> weights{};  ///< Of the position's two orders, and then the velocity's.
  std::vector<Step> steps;
};

/// For the plan's run in another cosmology, but in the plan's internal units.
Coefficients find_coefficients(const Plan& plan, const Cosmology& cosmology);

/// Throws InputError where the cosmology has no such run.
void require_finite(const Coefficients& coefficients, const Cosmology& cosmology);

/// Their derivatives by each parameter, by central differences, which are good to about 1e-7.
std::vector<Coefficients> find_slopes(const Plan& plan, const Parameters& parameters,
                                      const Cosmology& cosmology);

LptSpec lpt_spec_of(const Plan& plan, const Coefficients& coefficients);

}  // namespace gpusim::model
