#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "io/config/config.hpp"
#include "sim/setup/sphere_models.hpp"

namespace gpusim {

/// The particles of generate.kind = plummer or hernquist: one sphere, or two on an orbit. A row's
/// position and velocity are functions of the config and the row alone.
class Spheres {
 public:
  using Vector = std::array<double, 3>;

  /// Throws InputError if a sphere would have no particle.
  Spheres(const GenerateConfig& config, double gravitational_constant);

  /// Takes away the drift and offset that chance gives each sphere. It visits every particle.
  void centre();

  [[nodiscard]] Vector position(std::int64_t row) const;
  [[nodiscard]] Vector velocity(std::int64_t row) const;

 private:
  struct Sphere {
    std::int64_t first = 0;
    std::int64_t count = 0;
    double length = 1;  ///< The model's units.
    double speed = 1;
    Vector position{};
    Vector velocity{};
  };

  [[nodiscard]] const Sphere& sphere_of(std::int64_t row) const;
  [[nodiscard]] Vector model_position(const Sphere& sphere, std::int64_t row) const;
  [[nodiscard]] Vector model_velocity(std::int64_t row, const Vector& position) const;
  void put_on_orbit(const MergerConfig& merger, double gravity_times_mass);

  SphereModel model_;
  std::uint64_t seed_;
  double kept_mass_;  ///< The part of the model's mass inside the truncation.
  std::vector<Sphere> spheres_;
};

}  // namespace gpusim
