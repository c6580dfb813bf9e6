#pragma once

#include "io/output/profile_file.hpp"
#include "sim/analysis/profiles/density_centre.hpp"

namespace gpusim {

/// It leaves the particles relative to the profiles' centre, with z along their axis.
Profiles measure_profiles(HostParticles& particles, double time,
                          const std::optional<HostCentre>& host);

}  // namespace gpusim
