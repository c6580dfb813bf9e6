#pragma once

#include "kernels/gravity/force_targets.hpp"
#include "kernels/potentials/component.hpp"

namespace gpusim::potentials {

// Both take the host in the run's units, and work in double precision.

void add_host_field(const ForceTargets& targets, const Host<double>& host);

/// On the CPU.
Triple<double> host_acceleration(const Host<double>& host, const Triple<double>& x, double time);

}  // namespace gpusim::potentials
