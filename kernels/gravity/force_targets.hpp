#pragma once

#include <cstdint>

#include "kernels/particles/active_set.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/particles/workspace.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {

/// The particles that a force term acts on, and the sums that it adds to.
struct ForceTargets {
  const ParticleStore* particles = nullptr;
  Acceleration* sums = nullptr;  ///< By row, in internal units.
  double time = 0;               ///< The run's: in a comoving one, the scale factor.

  // A position in the run's units is origin + length x, for x in internal ones.
  Triple<double> origin{};
  double length = 1;
  // The physical acceleration and potential, in the run's units, that a sum of 1 stands for.
  double acceleration = 1;
  double potential = 1;

  ActiveSet active{};  ///< The sums of other particles are not read.

  /// By row, where the steps adapt: the largest that any term's FieldValue states.
  FieldRates* rates = nullptr;
  double frequency2 = 1;  ///< In the run's units, that 1 stands for there.
};

/// Does the damping of `update`, and its kicks by these sums, either of which may be null. Returns
/// the rest of the update.
KickDrift kick_by_terms(Workspace& work, const Acceleration* fast, const Acceleration* slow,
                        KickDrift update);

}  // namespace gpusim
