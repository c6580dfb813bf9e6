#pragma once

#include <optional>
#include <vector>

#include "gpusim/model.hpp"
#include "kernels/adjoint/lpt_from_noise.hpp"
#include "sim/model/parameters.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim::model {

using Outputs = api::ModelOutputs;

/// v = damping v + kick force(x), and then x += drift v, in internal units.
struct Step {
  double damping = 1;
  double kick = 0;
  double drift = 0;
};

/// What an output takes of the particles just after a step's kick: the position x + drift v, and
/// the velocity speed v, which is in the user's units.
struct Reading {
  std::size_t step = 0;
  std::int64_t output = 0;
  double drift = 0;
  double speed = 0;
  bool adds = false;  ///< It has no position, and adds to the velocity of an earlier reading.
};

/// All that the cosmology gives to a mesh run, in double so that differences of them are smooth.
/// What comes before the first force is linear, and is folded into the weights: so no backward run
/// divides by BullFrog's first damping, which may be zero.
struct Coefficients {
  std::vector<double> amplitudes;  ///< As in LptSpec.
  adjoint::OrderWeights weights{};
  std::vector<Step> steps;

  /// These two are for outputs of particles, whose last step has no drift.
  std::vector<Reading> readings{};
  std::optional<adjoint::OrderWeights> start{};  ///< If the first output is at time.start.
};

/// For the plan's run in another cosmology, but in the plan's internal units.
Coefficients find_coefficients(const Plan& plan, Outputs outputs, const Cosmology& cosmology);

/// Throws InputError where the cosmology has no such run.
void require_finite(const Coefficients& coefficients, const Cosmology& cosmology);

/// Their derivatives by each parameter, by central differences, which are good to about 1e-7.
std::vector<Coefficients> find_slopes(const Plan& plan, Outputs outputs,
                                      const Parameters& parameters, const Cosmology& cosmology);

LptSpec lpt_spec_of(const Plan& plan, const Coefficients& coefficients);

}  // namespace gpusim::model
