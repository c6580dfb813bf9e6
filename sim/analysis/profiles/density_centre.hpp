#pragma once

#include <optional>

#include "sim/analysis/profiles/host_particles.hpp"

namespace gpusim {

/// The centre of the external potential that the particles are in.
struct HostCentre {
  HostParticles::Vector position{}, velocity{};
  double gravitational_constant = 0;  ///< Between the particles: 0 for tracers.
};

struct ProfileCentre {
  HostParticles::Vector position{}, velocity{}, acceleration{};
  bool is_hosts = false;
};

/// The peak of the density, by shrinking spheres, with the motion of the particles around it. If
/// its own gravity is weaker than the tide, as in a ring or a stream, the host's centre instead.
ProfileCentre find_profile_centre(const HostParticles& particles,
                                  const std::optional<HostCentre>& host);

}  // namespace gpusim
