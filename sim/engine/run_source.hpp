#pragma once

#include <memory>

#include "sim/engine/initial_state.hpp"
#include "sim/initial/particle_source.hpp"

namespace gpusim {

/// The `surveyed` particles in the plan's frame. A generated system gets velocities for the forces
/// that the plan has chosen. Throws InputError if it has no equilibrium under those.
std::unique_ptr<PhaseSpaceSource> open_run_source(const Plan& plan, const ParticleSource& surveyed,
                                                  Purpose purpose, const Log& log);

}  // namespace gpusim
