#pragma once

#include "sim/plan/plan.hpp"

namespace gpusim {

/// c / H0, in the run's unit of length.
double hubble_distance(const Plan& plan);

/// The comoving distance to what is seen as it was at `a`, from a = 1. It is negative after that.
double distance_to(const Plan& plan, double a);

/// The distance to lightcone.redshift.
double cone_depth(const Plan& plan);

/// The plan's [lightcone], with every key filled in.
LightconeConfig choose_lightcone(const Plan& plan, Remarks& remarks);

}  // namespace gpusim
