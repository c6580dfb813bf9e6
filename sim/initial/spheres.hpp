#pragma once

#include <functional>
#include <memory>

#include "sim/initial/generator.hpp"
#include "sim/initial/row_random.hpp"

namespace gpusim {

/// An isotropic sphere in equilibrium, where G, its mass and its scale radius are 1.
struct SphereModel {
  std::function<double(double mass)> radius_holding;
  std::function<double(double radius, RowRandom& random)> draw_speed;
  double kept_mass = 1;  ///< The part inside the truncation.
};

/// One such sphere, or two on an orbit. Throws InputError if one would have no particle.
std::unique_ptr<ParticleModel> make_spheres(SphereModel model, const GenerateConfig& keys,
                                            double gravitational_constant);

template <SphereModel (*ModelOf)(const GenerateConfig&)>
class SphereGenerator : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] std::optional<double> total_mass() const override { return keys_.mass; }
  [[nodiscard]] bool needs_isolation() const override { return true; }
  [[nodiscard]] std::unique_ptr<ParticleModel> model(const Universe& universe) const override {
    return make_spheres(ModelOf(keys_), keys_, universe.gravitational_constant);
  }
};

}  // namespace gpusim
