#pragma once

#include "io/output/halo_file.hpp"
#include "kernels/backend/mpi/ranks.hpp"

namespace gpusim {

/// Merges each rank's halos into one catalogue on the first; the others get an empty one. It is
/// collective, and so is each call of next_member_ids, which never holds all the ids at once.
HaloCatalogue merge_halos(const Ranks& ranks, const HaloCatalogue& own);

}  // namespace gpusim
