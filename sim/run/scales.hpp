#pragma once

#include <cmath>

#include "kernels/state/problem.hpp"
#include "sim/setup/setup.hpp"

namespace gpusim {

/// The internal units, in the user's. They keep floats near one whatever those are, and differ
/// from GADGET's conventions at the start by powers of two, so that loading loses no bit.
struct Scales {
  double length = 1;
  double momentum = 1;  ///< Of a^2 dx/dt, which the particles carry as their velocity.
  double quantum = 1;   ///< Of mass.
  double force = 1;     ///< Of G sum m dx / |dx|^3, for comoving x.

  [[nodiscard]] double peculiar_velocity(double a) const { return momentum / a; }
  [[nodiscard]] float quanta(double mass) const {
    return std::rint(static_cast<float>(mass / quantum));
  }
};

/// The scale factor at a time of the run: 1 if it is static.
inline double scale_factor(const Universe& universe, double time) {
  return universe.cosmology ? time : 1;
}

/// They depend on the box and the particles' masses, never on the pipeline or the steps.
Scales choose_scales(const Setup& setup);

Problem make_problem(const Setup& setup, const Scales& scales);

}  // namespace gpusim
