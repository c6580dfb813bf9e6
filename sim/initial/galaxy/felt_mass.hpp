#pragma once

#include <utility>
#include <vector>

#include "sim/initial/galaxy/mass_profile.hpp"
#include "sim/initial/run_forces.hpp"
#include "sim/initial/spheres.hpp"

namespace gpusim {

SphereModel model_of(const SpheroidConfig& keys);

/// A part as a source of gravity, averaged over spheres.
struct SphericalMass {
  int type;
  double gravity_times_mass, radius;
  RadialFunction density;  ///< In units of its radius, like the edge.
  double edge;
};

/// The halo, the bulge and the disc, in that order, of those that `keys` has.
std::vector<SphericalMass> sources_of(const GenerateConfig& keys, double gravitational_constant);

/// G M(r) of some sources, each smoothed as the particles of one type feel it.
class FeltMass {
 public:
  FeltMass(const std::vector<SphericalMass>& sources, const RunForces& forces, int type) {
    for (const SphericalMass& source : sources) {
      const Smoothing& softening = forces.between(type, source.type);
      terms_.emplace_back(source,
                          mass_profile(source.density, source.edge,
                                       {softening.kernel, softening.length / source.radius}));
    }
  }

  double operator()(double radius) const {
    double sum = 0;
    for (const auto& [source, share] : terms_)
      sum += source.gravity_times_mass * share(radius / source.radius);
    return sum;
  }

 private:
  std::vector<std::pair<SphericalMass, RadialFunction>> terms_;
};

}  // namespace gpusim
