#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "sim/initial/generator.hpp"
#include "sim/initial/row_random.hpp"

namespace gpusim {

/// An isotropic sphere in equilibrium, where G, its mass and its scale radius are 1.
struct SphereModel {
  std::function<double(double mass)> radius_holding;
  std::function<double(double radius, RowRandom& random)> draw_speed;
  std::function<double(double radius)> density;  ///< Up to a factor, and uncut.
  double kept_mass = 1;                          ///< The part inside the truncation.
};

// They take only the truncation from the keys.
SphereModel hernquist_model(const GenerateConfig& keys);
SphereModel nfw_model(const GenerateConfig& keys);
SphereModel plummer_model(const GenerateConfig& keys);

/// That of the second of two points relative to the first. It lies along x, and they turn about z.
ParticleModel::Vector kepler_velocity(const MergerConfig& merger, double gravity_times_mass);

/// One such sphere, or two on an orbit. With a `softening`, the velocities are in equilibrium under
/// it and with the cut; without, they are the model's. Throws InputError if a sphere would be
/// empty.
std::unique_ptr<ParticleModel> make_spheres(SphereModel model, const GenerateConfig& keys,
                                            double gravitational_constant,
                                            const std::optional<Smoothing>& softening);

template <SphereModel (*ModelOf)(const GenerateConfig&)>
class SphereGenerator : public Generator {
 public:
  using Generator::Generator;

  [[nodiscard]] std::optional<double> total_mass() const override { return keys_.mass; }
  [[nodiscard]] bool needs_isolation() const override { return true; }
  [[nodiscard]] std::unique_ptr<ParticleModel> model(const Universe& universe) const override {
    return make_spheres(ModelOf(keys_), keys_, universe.gravitational_constant, std::nullopt);
  }
  [[nodiscard]] std::unique_ptr<ParticleModel> model_in_equilibrium(
      const Universe& universe, const RunForces& forces, Remarks& /*remarks*/) const override {
    const Smoothing& softening = forces.softening[1];
    SphereModel model = ModelOf(keys_);
    if (softening.length == 0 && model.kept_mass > 0.995) return nullptr;
    return make_spheres(std::move(model), keys_, universe.gravitational_constant, softening);
  }
};

}  // namespace gpusim
