#pragma once

#include <cmath>

#include "kernels/particles/force_field.hpp"
#include "kernels/physics/pair_force.hpp"

// How short a particle's steps must be, in internal units. A rate is a speed over a length, and
// allows a step of sqrt(time.accuracy) over itself.

namespace gpusim {

/// The square of how much finer than a flyby an orbit is resolved, since its errors add up.
inline constexpr float kOrbitStrictness = 16;

/// Squares of internal forces can overflow a float.
GPUSIM_HD double strength_of(const Vec3& force) {
  const double x = force.x, y = force.y, z = force.z;
  return sqrt(x * x + y * y + z * z);
}

struct StepRule {
  /// The square of the number of steps in a base step: for each unit of force over softening
  /// radius, and for each unit of squared rate.
  double by_acceleration = 0;
  double by_rate = 0;
  float gravity = 0;  ///< The squared speed that a unit of force gives along a unit of length.

  // Of a body that is not among the perturbers.
  float speed = 0;           ///< The least that its approach allows for,
  float most_speed = 0;      ///< and the most.
  float heavy_mass = 0;      ///< It lies no nearer than where it would exert the particle's force,
  float nearest = 0;         ///< or than this.
  float per_own_speed2 = 0;  ///< Of the system's orbits; 0 if no binary is looked for.

  // Of the force terms.
  bool ignores_pull = false;  ///< Their rates say all, so the force itself bounds no step.
  Vec3 bulk_velocity{};       ///< Of the run's frame through them.
  double host_speed2 = 0;     ///< Of a typical orbit in them.
  double accuracy = 0;

  /// With a margin on the particle's own speed, since the other body moves too.
  [[nodiscard]] GPUSIM_HD float approach_rate2(double strength, const Vec3& velocity) const {
    const float distance2 = greater(heavy_mass / static_cast<float>(strength), nearest * nearest);
    return lesser(greater(1.1F * squared_length(velocity), speed * speed),
                  most_speed * most_speed) /
           distance2;
  }

  /// In a binary, no kick may be more than a small share of the system's speed. A force is taken
  /// for a partner's as far as one of the particle's own mass could exert it.
  [[nodiscard]] GPUSIM_HD double binary_rate2(double strength, float mass, float radius) const {
    if (per_own_speed2 == 0 || mass == 0) return 0;
    const double partners = strength * radius * radius / (4.0 * mass);
    const double acceleration = gravity * strength;
    return kOrbitStrictness * acceleration * acceleration * per_own_speed2 /
           (1 + partners * partners);
  }

  /// It grows without bound toward a cusp, until a step could no longer change the energy.
  [[nodiscard]] GPUSIM_HD double host_rate2(const ForceField& forces, Row row,
                                            const Vec3& in_frame) const {
    if (forces.rates == nullptr) return 0;
    const FieldRates rates = forces.rates[row];
    const Vec3 velocity =
        multiply_add(-sqrtf(gravity), rates.velocity, multiply_add(1, bulk_velocity, in_frame));
    const double speed2 = squared_length(velocity), upward2 = double{velocity.z} * velocity.z;
    double of_change = double{kOrbitStrictness} * gravity * rates.change2;
    // No step may pass over a body that approaches, however weak its force still is.
    if (squared_length(rates.velocity) > 0) {
      constexpr float kSharpest2 = 1e8;
      of_change += 4 * (speed2 * lesser(rates.per_length2, kSharpest2) +
                        upward2 * lesser(rates.per_height2, kSharpest2));
    }
    if (rates.frequency2 == 0) return of_change;
    const double frequency2 = double{gravity} * rates.frequency2;
    const double pull = gravity * strength_of(forces.fast_terms[row].force);
    const double passing = speed2 * rates.per_length2 + upward2 * rates.per_height2;
    const double wanted =
        kOrbitStrictness * (3 * frequency2 + pull * pull / host_speed2) + 2 * passing;
    const double harmless = 4e-5 * accuracy * host_speed2;  // An error of energy.
    const double enough = (pull * pull * (1 + speed2 / harmless) + frequency2 * speed2) / harmless;
    return fmin(wanted, accuracy * enough) + of_change;
  }
};

}  // namespace gpusim
