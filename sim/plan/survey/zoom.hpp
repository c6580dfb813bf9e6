#pragma once

#include "io/input/halo_rows.hpp"
#include "sim/plan/survey_input.hpp"

namespace gpusim {

/// The generated box that has a zoom's finest particles everywhere.
Config as_fine_box(const Config& request);

/// Turns the input of that box into the zoom's: it traces the halo back through the parent's
/// snapshot, and grades the particles around it. It is collective.
Input with_zoom(Input input, const Config& request);

/// The comoving radius in which a mass has 200 times the critical density.
double radius_at_200c(double mass, const Universe& universe, double a);

}  // namespace gpusim
