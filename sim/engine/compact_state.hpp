#pragma once

#include <cstdint>

#include "kernels/initial/compact_lpt.hpp"
#include "sim/plan/plan.hpp"
#include "sim/timing/stage_clock.hpp"

// As in initial_state.hpp, for compact particles.

namespace gpusim {

/// `source` is null where the device makes them.
ParticleStore make_compact(const Plan& plan, PhaseSpaceSource* source, const Mapping& mapping,
                           Device& device, StageClock& clock, const Log& log);

/// From a run's own snapshot.
ParticleStore restore_compact(const Plan& plan, PhaseSpaceSource& saved, const Mapping& mapping,
                              Device& device);

/// What either takes besides the particles. It is nothing for a run in floats.
CompactLptBytes compact_start_bytes(const Plan& plan);

}  // namespace gpusim
