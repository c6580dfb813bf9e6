#pragma once

#include "gpusim.hpp"
#include "sim/engine/job.hpp"

// Analyses on request, on one rank. Each allocates for itself, and leaves the job as it was.

namespace gpusim::api {

/// Call it while the job still has its input, whose positions tell a zoom's fine particles.
void prepare_for_halos(Job& job);

void measure_density(const Job& job, const Observation& seen, const DensityMesh& mesh,
                     float* values);
PowerSpectrum measure_power(Job& job, const Observation& seen, std::optional<int> mesh,
                            std::optional<bool> multipoles);
HaloCatalogue find_halos(Job& job, const Observation& seen, std::optional<double> linking_length,
                         std::optional<int> min_members, const HaloParts& parts);

}  // namespace gpusim::api
