#pragma once

#include "sim/plan/plan.hpp"

namespace gpusim {

/// Whether reading a velocity takes a kick by the potential on the mesh. An analysis that reads
/// velocities can then not borrow that memory.
inline bool kicks_from_mesh(const Plan& plan) {
  const TimeConfig& time = plan.config.time;
  return plan.problem.method == Method::periodic_mesh && time.integrator == Integrator::leapfrog &&
         time.steps != 0;
}

}  // namespace gpusim
