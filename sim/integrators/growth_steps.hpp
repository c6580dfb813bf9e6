#pragma once

#include "io/config/config.hpp"
#include "sim/cosmology/background.hpp"

namespace gpusim {

/// One drift-kick-drift step in the growth factor D, for p = a^2 dx/dt in units where H0 = 1:
///
///     x += first_drift p;   p = damping p + kick g(x);   x += second_drift p
///
/// where g is the comoving sum G sum m dx / |dx|^3.
struct GrowthStep {
  double first_drift = 0;
  double damping = 1;
  double kick = 0;
  double second_drift = 0;
};

/// What a step needs to know of one of its ends.
struct GrowthEpoch {
  double time;  ///< The scale factor.
  Growth growth;
  double momentum = 0;  ///< p for each unit of dx/dD: a^2 H D f.

  GrowthEpoch(const Background& background, double a);
};

/// The share of dx/dD that outlasts the kick. FastPM's makes a step exact for the Zel'dovich
/// solution; BullFrog's, for second-order perturbation theory as well.
double kept_share(Integrator integrator, const GrowthEpoch& from, const GrowthEpoch& to);

GrowthStep growth_step(Integrator integrator, double omega_m, const GrowthEpoch& from,
                       const GrowthEpoch& to);

}  // namespace gpusim
