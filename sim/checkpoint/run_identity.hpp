#pragma once

#include <cstdint>

#include "io/checkpoint/entries_fwd.hpp"
#include "sim/engine/job.hpp"

// What tells one run's input from another's. Every function is collective, and gives the same for
// any number of ranks.

namespace gpusim {

/// Of the masses, ids and types, which a checkpoint does not hold.
std::uint64_t labels_hash(const Plan& plan);

/// Of the input's phase space, or of the spectrum table and the noise. Without `initial`, the job's
/// particles as they were loaded, it reads the input again.
std::uint64_t start_hash(const Job& job, const ParticleStore* initial);

/// The entries by which a resumed run knows its own checkpoint.
Entries identity_of(const Job& job, std::uint64_t start_hash);

Entries entries_of(const Scales& scales);

}  // namespace gpusim
