#pragma once

#include <cstdint>
#include <functional>

#include "sim/gravity/pipeline.hpp"
#include "sim/plan/plan.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// What the particles are made for. Those that are only written out stay in the input's order.
enum class Purpose { run, generate };

/// Then the run has no PhaseSpaceSource, and these calls take a null one.
inline bool is_made_on_device(const Plan& plan) {
  return plan.input->generator && !plan.universe.isolated;
}

/// Loads or generates the particles, in the pipeline's layout and the input's order. Among several
/// ranks it is collective, and for a run each gets those of its slab. Throws InputError on a bad
/// value.
ParticleStore make_particles(const Plan& plan, PhaseSpaceSource* source, const Pipeline& pipeline,
                             Device& device, StageClock& clock, const Log& log, Purpose purpose);

/// Likewise from `saved`, whose values are in internal units already, with the input's masses.
/// `complete` may add to the particles while they are still this rank's I/O rows, in order.
ParticleStore restore_particles(PhaseSpaceSource& saved, const Plan& plan, const Pipeline& pipeline,
                                Device& device,
                                const std::function<void(ParticleStore&)>& complete);

/// The capacity that either gives this rank, in a uniform box.
std::int64_t starting_capacity(const Plan& plan);

/// What either takes on the device at most, the particles included.
std::uint64_t initial_state_bytes(const Plan& plan, const Mapping& mapping);

/// Finds every fault that make_particles would, and keeps no particle.
void check_particles(const Plan& plan, PhaseSpaceSource* source, const Log& log);

/// This rank's part of hash_particles() of the input as it is loaded. It keeps no particle.
std::uint64_t hash_input(const Plan& plan, PhaseSpaceSource& source);

}  // namespace gpusim
