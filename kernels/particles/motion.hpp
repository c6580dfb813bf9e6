#pragma once

#include <array>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/readout.hpp"

// Sums and extremes over all particles, in internal units and fixed-point masses. No order changes
// their bits.

namespace gpusim {

struct MotionSums {
  double twice_kinetic;    ///< Of m v^2.
  double twice_potential;  ///< Of m phi, in which an external potential counts twice.
  std::array<double, 3> momentum;
  std::array<double, 3> angular_momentum;
};

MotionSums sum_motion(const FoldScratch& fold_scratch, const ReadoutSource& source);

/// The first of those alone, for which the potentials need not be known.
double sum_twice_kinetic(const FoldScratch& fold_scratch, const ReadoutSource& source);

/// Of m x.
std::array<double, 3> sum_mass_moment(const FoldScratch& fold_scratch, const ReadoutSource& source);

struct LargestForces {
  double
      over_radius;  ///< Of the force, without TreePM's long-range part, over the softening radius.
  double far;
  double whole = 0;        ///< Of the two together.
  double speed = 0;        ///< After the source's kick, without its long-range one.
  double short_range = 0;  ///< Without the long-range part.
};

LargestForces largest_forces(const FoldScratch& fold_scratch, const ReadoutSource& source,
                             Softening softening);

}  // namespace gpusim
