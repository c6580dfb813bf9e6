#pragma once

#include "sim/setup/setup.hpp"

namespace gpusim {

/// Makes an isolated system's frame move with its centre of mass, if that moves by more than a
/// quarter of the dispersion, and no host turns it round. Returns the mean speed at which the
/// centre of mass leaves the frame's origin. It needs the masses, and reads every velocity.
double take_out_bulk_velocity(Setup& setup, const Log& log);

}  // namespace gpusim
