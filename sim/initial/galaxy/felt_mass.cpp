#include "sim/initial/galaxy/felt_mass.hpp"

#include "sim/initial/galaxy/galaxy.hpp"

namespace gpusim {

SphereModel model_of(const SpheroidConfig& keys) {
  GenerateConfig sphere;
  sphere.truncation = keys.truncation;
  if (keys.kind == SpheroidKind::nfw) return nfw_model(sphere);
  return keys.kind == SpheroidKind::plummer ? plummer_model(sphere) : hernquist_model(sphere);
}

std::vector<SphericalMass> sources_of(const GenerateConfig& keys, double gravitational_constant) {
  std::vector<SphericalMass> sources;
  const auto add = [&](int type, const SpheroidConfig& part) {
    sources.push_back({type, gravitational_constant * part.mass, part.radius,
                       model_of(part).density, part.truncation});
  };
  if (keys.halo) add(GalaxyPart::kHaloType, *keys.halo);
  if (keys.bulge) add(GalaxyPart::kBulgeType, *keys.bulge);
  if (const auto& disc = keys.disc) {
    const double height = disc->height / disc->radius;
    sources.push_back({GalaxyPart::kDiscType, gravitational_constant * disc->mass, disc->radius,
                       sphericalised_disc(height), disc_edge(height)});
  }
  return sources;
}

}  // namespace gpusim
