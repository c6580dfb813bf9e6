#pragma once

#include <vector>

#include "sim/cosmology/linear_theory.hpp"

// Bardeen's potential in the matter era, which f_nl squares. Its spectrum is a power law of index
// n_s - 4, with the amplitude that Poisson's equation gives on the largest scales of P(k).

namespace gpusim {

/// The rms of one mode of a box, by its squared wave vector in fundamentals, up to `largest`.
std::vector<float> potential_amplitudes(const LinearTheory& linear, double box, int largest);

struct MeasuredTilt {
  double n_s;
  double uncertainty;
};

/// From the first rows of `linear.table`.
MeasuredTilt tilt_of_table(const LinearTheory& linear);

}  // namespace gpusim
