// Plummer's sphere, whose density goes as (1 + r^2)^(-5/2).

#include <cmath>

#include "sim/initial/spheres.hpp"

namespace gpusim {
namespace {

double plummer_density(double r) { return std::pow(1 + r * r, -2.5); }

double plummer_mass(double r) { return std::pow(r * r / (1 + r * r), 1.5); }

double plummer_radius(double mass) {
  const double root = std::cbrt(mass);
  return root / std::sqrt(1 - root * root);
}

/// f is the binding energy to the power 7/2, so the speed over the escape speed, x, has the density
/// x^2 (1 - x^2)^(7/2) at every radius.
double plummer_speed(double r, RowRandom& random) {
  constexpr double above_peak = 0.0923;
  for (;;) {
    const double x = random.uniform();
    const double rest = 1 - x * x;
    if (random.uniform() * above_peak < x * x * rest * rest * rest * std::sqrt(rest)) {
      return x * std::sqrt(2 / std::sqrt(1 + r * r));
    }
  }
}

const GeneratorRegistration plummer_registration(GeneratorKind::plummer,
                                                 generator_of<SphereGenerator<plummer_model>>);

}  // namespace

SphereModel plummer_model(const GenerateConfig& keys) {
  return {plummer_radius, plummer_speed, plummer_density, plummer_mass(keys.truncation)};
}

}  // namespace gpusim
