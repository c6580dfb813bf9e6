// Hernquist's sphere, whose density goes as 1 / r (1 + r)^3.

#include <algorithm>
#include <cmath>

#include "sim/initial/spheres.hpp"

namespace gpusim {
namespace {

double hernquist_density(double r) { return 1 / (r * (1 + r) * (1 + r) * (1 + r)); }

double hernquist_mass(double r) { return r * r / ((1 + r) * (1 + r)); }

double hernquist_radius(double mass) { return std::sqrt(mass) / (1 - std::sqrt(mass)); }

/// f at the binding energy e is this over (1 - e)^(5/2) (Hernquist 1990). It rises with e.
double hernquist_numerator(double e) {
  return 3 * std::asin(std::sqrt(e)) +
         std::sqrt(e * (1 - e)) * (1 - 2 * e) * (8 * e * e - 8 * e - 3);
}

/// Draws the kinetic energy w as if f had only its denominator, which holds the whole of the cusp:
/// then s = w / (w + height) has the distribution s^(3/2). The numerator accepts or rejects it.
double hernquist_speed(double r, RowRandom& random) {
  const double depth = 1 / (1 + r);
  const double height = r / (1 + r);  // Of the potential, above the centre's.
  const double most = hernquist_numerator(depth);
  for (;;) {
    // The largest of three uniform numbers is distributed as the cube root of one.
    const double root = std::max({random.uniform(), random.uniform(), random.uniform()});
    const double s = depth * root * root;
    const double w = height * s / (1 - s);
    if (random.uniform() * most < hernquist_numerator(depth - w)) return std::sqrt(2 * w);
  }
}

const GeneratorRegistration hernquist_registration(GeneratorKind::hernquist,
                                                   generator_of<SphereGenerator<hernquist_model>>);

}  // namespace

SphereModel hernquist_model(const GenerateConfig& keys) {
  return {hernquist_radius, hernquist_speed, hernquist_density, hernquist_mass(keys.truncation)};
}

}  // namespace gpusim
