#pragma once

#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// Of the whole mass. Where a few bodies hold so much, the rest is no field of its own.
inline constexpr double kNearlyAllMass = 0.999;

/// What two bodies would do by themselves.
struct KeplerOrbit {
  double distance = 0;
  double closest = 0;    ///< Within the run.
  double mean_size = 0;  ///< The semi-major axis, if they are bound.
  double farthest = 0;   ///< If they are bound; else the distance.
  bool is_bound = false;
  bool do_collide = false;  ///< As points, within the run.
};

KeplerOrbit kepler_orbit(const PointMass& a, const PointMass& b, const Universe& universe,
                         double span);

/// How many of `bodies`, which descend in mass, are far heavier than the swarm of the others.
std::size_t count_heavy(const std::vector<PointMass>& bodies);

/// Of the first `count`.
double mass_of(const std::vector<PointMass>& bodies, std::size_t count);

/// Throws InputError if two of facts.few_bodies fall straight at each other within `span`.
void require_no_collision(const InputFacts& facts, double span);

/// What point masses need of a softened leapfrog, where Hermite's steps cannot take them. In the
/// run's units.
struct FewBodyScales {
  double softening = 0;
  double accuracy = 1;      ///< The largest time.accuracy that follows their orbits.
  double acceleration = 0;  ///< The largest that lasts: in the tightest binary, at its mean size.
  double tightest = 0;      ///< That size.

  /// Throws InputError if a run of that length would take too many steps.
  void require_affordable(double chosen_accuracy, double span) const;
};

/// From facts.few_bodies, for a run that lasts `span`. Throws InputError if two of them collide.
FewBodyScales few_body_scales(const InputFacts& facts, double span, bool has_host);

/// To three digits, so that a choice is easy to read and to type again.
double three_digits(double value);

}  // namespace gpusim
