#pragma once

#include <array>

#include "sim/setup/particle_sample.hpp"

// Estimates of where the particles lie in the host, and where they will go. They know only the
// built-in kinds.

namespace gpusim {

/// The longest length among the host's parameters, or 0.
double host_length(const Setup& setup);

/// Fills in the centre and the speed of setup.orbit, from a sample of the positions.
void place_in_host(const Vectors& positions, Setup& setup);

/// The farthest that the system's centre gets.
struct Excursion {
  double from_start = 0;
  double from_line = 0;  ///< From where its initial velocity alone would take it.
  double from_host = 0;  ///< From the host's centre, as seen along z.
};

/// Up to the time `end`.
Excursion follow_centre(const Setup& setup, const std::array<double, 3>& velocity, double end);

}  // namespace gpusim
