#include <array>
#include <cmath>

#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>

#include "sim/initial/tabulated_sphere.hpp"

namespace gpusim {
namespace {

/// The density (1 - (r / edge)^4)^3 / r (1 + r)^2. That taper is about the sharpest for which f
/// still falls with the energy, which makes the sphere stable.
TabulatedSphere nfw_sphere(double edge) {
  constexpr int kShells = 2048;
  const auto density = [&](double r) {
    return std::pow(1 - std::pow(r / edge, 4), 3) / (r * (1 + r) * (1 + r));
  };
  const auto log_slope = [&](double r) {  // d ln density / dr
    return -12 * std::pow(r / edge, 4) / (r * (1 - std::pow(r / edge, 4))) - 1 / r - 2 / (1 + r);
  };
  // Shells are even in u = ln(r / (edge - r)), and so crowd at the cusp and at the edge.
  const auto radius_at = [&](double u) { return edge / (1 + std::exp(-u)); };
  const double first = std::log(1e-7 / edge);
  const double step = (9 - first) / kShells;
  using State = std::array<double, 2>;  // The mass inside, and the height of the potential.
  const auto poisson = [&](const State& state, State& slope, double u) {
    const double r = radius_at(u);
    const double width = r * (1 - r / edge);
    slope = {r * r * density(r) * width, state[0] / (r * r) * width};
  };
  boost::numeric::odeint::runge_kutta4_classic<State> stepper;
  State state{std::pow(radius_at(first), 2) / 2, radius_at(first) / 2};
  std::vector<TabulatedSphere::Shell> shells;
  std::vector<double> falls;  // Of the density with the height.
  for (int i = 0; i < kShells; ++i) {
    const double r = radius_at(first + i * step);
    shells.push_back({r, state[0], state[1], 0, density(r)});
    falls.push_back(-density(r) * log_slope(r) * r * r / state[0]);
    stepper.do_step(poisson, state, first + i * step, step);
  }

  // Eddington's formula, with that fall linear in the height between shells.
  for (int i = 0; i < kShells; ++i) {
    const auto root = [&](int j) { return std::sqrt(shells[j].height - shells[i].height); };
    for (int j = i; j + 1 < kShells; ++j)
      shells[i].distribution += (falls[j] - falls[j + 1]) / (root(j) + root(j + 1));
  }
  return {std::move(shells), 0};
}

const GeneratorRegistration nfw_registration(GeneratorKind::nfw,
                                             generator_of<SphereGenerator<nfw_model>>);

}  // namespace

SphereModel nfw_model(const GenerateConfig& keys) { return nfw_sphere(keys.truncation).model(); }

}  // namespace gpusim
