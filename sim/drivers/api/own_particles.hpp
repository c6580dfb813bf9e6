#pragma once

#include "gpusim.hpp"
#include "io/input/particle_file.hpp"

namespace gpusim::api {

/// The caller's arrays as an input. On one rank it refers to them, and on several it holds a copy
/// of this rank's share of the rows. It is collective.
ParticleFile as_input(const Particles& particles, const Ranks& ranks);

}  // namespace gpusim::api
