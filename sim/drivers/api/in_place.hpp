#pragma once

#include <optional>

#include "gpusim/simulation.hpp"
#include "kernels/particles/arrays.hpp"
#include "sim/engine/job.hpp"
#include "sim/engine/readout.hpp"

// For one rank whose caller's arrays lie where the job runs: nothing is staged on the host.

namespace gpusim::api {

/// As Job::make_particles(), with the same bits. It gives nothing if a value is at fault, which
/// that will then name.
std::optional<ParticleStore> load_in_place(const Particles& given, const Job& job,
                                           StageClock& clock, const Log& log);

/// As Observation::read(), with the same bits.
void read_in_place(const Readout& seen, const ParticleSystem& system, Property property,
                   const RealArray& values);

}  // namespace gpusim::api
