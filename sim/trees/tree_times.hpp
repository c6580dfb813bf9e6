#pragma once

#include "sim/plan/plan.hpp"

// When the trees take a catalogue. That is at every output, and at the first moment after each
// point of a grid at which the particles can be read. So trees split no step.

namespace gpusim {

/// The trees' clock: ln a, or in a static box the time times sqrt(8 pi G rho / 3).
double tree_clock(const Plan& plan, double time);

/// Of the grid, on that clock, after a catalogue. It is about the time in which the halos' members
/// cross their half-mass radii.
double tree_interval(const Plan& plan, const HaloCatalogue& halos);

/// The grid's next point. An output time takes the place of one that lies just before it.
double next_tree_clock(const Plan& plan, double clock, double interval);

}  // namespace gpusim
