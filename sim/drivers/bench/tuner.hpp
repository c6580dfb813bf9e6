#pragma once

#include "sim/engine/job.hpp"

namespace gpusim {

bool has_keys_to_tune(const Job& job);

/// Times the variants of each key that the config leaves out, one key after another, on a sample of
/// the particles. Leaves the fastest in job.pipeline, and the particles in its layout.
void tune(Job& job, ParticleStore& particles, const Log& log);

}  // namespace gpusim
