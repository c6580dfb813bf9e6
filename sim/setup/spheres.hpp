#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "io/config/config.hpp"
#include "sim/setup/sphere_models.hpp"

namespace gpusim {

/// The particles of one sphere, or of two on an orbit. A row's position and velocity are functions
/// of the config and the row alone.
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
  /// With G, its mass and its scale radius at 1.
  struct Model {
    std::function<double(double mass)> radius_holding;
    std::function<double(double radius, RowRandom& random)> draw_speed;
    double kept_mass = 1;  ///< The part inside the truncation.
  };

  struct Sphere {
    std::int64_t first = 0;
    std::int64_t count = 0;
    double length = 1;  ///< The model's units.
    double speed = 1;
    Vector position{};
    Vector velocity{};
  };

  static Model model_of(const GenerateConfig& config);
  [[nodiscard]] const Sphere& sphere_of(std::int64_t row) const;
  [[nodiscard]] Vector model_position(const Sphere& sphere, std::int64_t row) const;
  [[nodiscard]] Vector model_velocity(std::int64_t row, const Vector& position) const;
  void put_on_orbit(const MergerConfig& merger, double gravity_times_mass);

  Model model_;
  std::uint64_t seed_;
  std::vector<Sphere> spheres_;
};

}  // namespace gpusim
