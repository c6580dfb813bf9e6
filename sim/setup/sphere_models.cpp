#include "sim/setup/sphere_models.hpp"

#include <algorithm>
#include <cmath>

namespace gpusim {
namespace {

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

}  // namespace

SphereModel sphere_model(GeneratorKind kind) {
  if (kind == GeneratorKind::plummer) return {plummer_mass, plummer_radius, plummer_speed};
  return {hernquist_mass, hernquist_radius, hernquist_speed};
}

}  // namespace gpusim
