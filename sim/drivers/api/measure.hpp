#pragma once

#include "gpusim/simulation.hpp"
#include "sim/engine/job.hpp"
#include "sim/engine/readout.hpp"

// Analyses on request, on one rank. Each allocates for itself.

namespace gpusim::api {

void measure_density(const Job& job, const Readout& seen, const DensityMesh& mesh, float* values);
PowerSpectrum measure_power(const Job& job, const Readout& seen, std::optional<int> mesh,
                            std::optional<bool> multipoles);
HaloCatalogue find_halos(const Job& job, const std::optional<HaloLinking>& linking,
                         const Readout& seen, std::optional<double> linking_length,
                         std::optional<int> min_members, const HaloParts& parts);
BoundRemnant find_remnant(const Job& job, const Readout& seen, const RemnantChoice& among);

}  // namespace gpusim::api
