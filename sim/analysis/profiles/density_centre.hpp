#pragma once

#include "sim/analysis/profiles/host_particles.hpp"

namespace gpusim {

/// Finds the peak of the density by shrinking spheres, and returns it. The particles' positions,
/// velocities and accelerations become relative to those of the mass around it.
HostParticles::Vector move_to_density_centre(HostParticles& particles);

}  // namespace gpusim
