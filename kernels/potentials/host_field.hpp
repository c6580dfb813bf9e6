#pragma once

#include "kernels/gravity/force_targets.hpp"
#include "kernels/potentials/component.hpp"

namespace gpusim::potentials {

// Both take the host in the run's units, and work in double precision.

/// The internal units of the work that a host does, in the run's. That of time is negative where
/// time runs backwards.
struct WorkUnits {
  double time, potential;
};

/// It also adds a sample to each active particle's HostWork, if the host does any.
void add_host_field(const ForceTargets& targets, const Host<double>& host, const WorkUnits& units);

/// On the CPU.
Triple<double> host_acceleration(const Host<double>& host, const Triple<double>& x, double time);

}  // namespace gpusim::potentials
