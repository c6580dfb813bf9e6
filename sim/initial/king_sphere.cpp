#include <array>
#include <cmath>

#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>
#include <fmt/format.h>

#include "sim/initial/tabulated_sphere.hpp"

namespace gpusim {
namespace {

/// Up to a factor, where the potential is w sigma^2 below that at the edge.
double king_density(double w) {
  if (w <= 0) return 0;
  return std::exp(w) * std::erf(std::sqrt(w)) - std::sqrt(4 * w / M_PI) * (1 + 2 * w / 3);
}

/// King (1966), whose scale radius is sqrt(9 sigma^2 / 4 pi G rho_0), and whose potential at the
/// centre is w0 sigma^2 below that at the edge. Here sigma = 1, and so 4 pi G rho_0 = 9.
TabulatedSphere king_sphere(double w0) {
  constexpr double kFirst = 1e-4;
  constexpr double kStep = 0.005;       // In ln r.
  using State = std::array<double, 2>;  // The mass inside, and the height of the potential.
  const auto poisson = [&](const State& state, State& slope, double log_radius) {
    const double r = std::exp(log_radius);
    slope = {9 * r * r * r * king_density(w0 - state[1]) / king_density(w0), state[0] / r};
  };
  boost::numeric::odeint::runge_kutta4_classic<State> stepper;
  State state{3 * kFirst * kFirst * kFirst, 1.5 * kFirst * kFirst};
  std::vector<TabulatedSphere::Shell> shells;
  for (double log_radius = std::log(kFirst); state[1] < w0; log_radius += kStep) {
    shells.push_back({std::exp(log_radius), state[0], state[1], std::expm1(w0 - state[1]),
                      king_density(w0 - state[1])});
    stepper.do_step(poisson, state, log_radius, kStep);
  }
  // The last step has all but no mass, so the potential there is a point's.
  const TabulatedSphere::Shell last = shells.back();
  shells.push_back({1 / (1 / last.radius - (w0 - last.height) / state[0]), state[0], w0, 0, 0});
  return {std::move(shells), 2.5};
}

SphereModel king_model(const GenerateConfig& keys) { return king_sphere(keys.w0).model(); }

class King final : public SphereGenerator<king_model> {
 public:
  using SphereGenerator::SphereGenerator;

  [[nodiscard]] std::string details() const override {
    const TabulatedSphere king = king_sphere(keys_.w0);
    return fmt::format(
        "; a King model with a half-mass radius of {:.4g} and a tidal radius of {:.4g}",
        keys_.radius * king.radius_holding(0.5), keys_.radius * king.radius_holding(1));
  }
};

const GeneratorRegistration king_registration(GeneratorKind::king, generator_of<King>);

}  // namespace

}  // namespace gpusim
