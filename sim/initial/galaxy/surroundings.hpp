#pragma once

#include "io/input/remarks.hpp"
#include "sim/initial/galaxy/felt_mass.hpp"
#include "sim/initial/galaxy/host_around.hpp"

// What lies around a galaxy, and whether that leaves it an equilibrium.

namespace gpusim {

/// The hosts that are centred on the galaxy. Their fields show that, on a sphere of the radius of
/// the last of the `sources`: its disc, if it has one.
HostAround centred_host(const RunForces& forces, const Placement& place,
                        const Placement::Vector& velocity,
                        const std::vector<SphericalMass>& sources, Remarks& remarks);

/// Adds a doubt if the tide of the `other` galaxy, at that distance, leaves `own` no equilibrium.
void check_tide(const GenerateConfig& own, const GenerateConfig& other, double distance,
                Remarks& remarks);

}  // namespace gpusim
