#include "sim/cosmology/background.hpp"

#include <algorithm>
#include <cmath>

#include <boost/numeric/odeint/stepper/runge_kutta4_classic.hpp>

#include "sim/cosmology/quadrature.hpp"

namespace gpusim {

Background::Background(const Cosmology& cosmology)
    : cosmology_(cosmology),
      omega_curvature_(cosmology.omega_curvature()),
      omega_radiation_(cosmology.omega_radiation()) {}

Background::Densities Background::densities(double a) const {
  const Cosmology& c = cosmology_;
  return {c.omega_m / (a * a * a), omega_curvature_ / (a * a),
          c.omega_lambda * std::pow(a, -3 * (1 + c.w0 + c.wa)) * std::exp(-3 * c.wa * (1 - a)),
          omega_radiation_ / (a * a) / (a * a), c.neutrinos(a)};
}

double Background::expansion_rate(double a) const { return std::sqrt(densities(a).total()); }

double Background::time_integral(double from, double to, int power) const {
  const auto integrand = [&](double log_a) {
    return std::exp(-power * log_a) / expansion_rate(std::exp(log_a));
  };
  return integrate(integrand, std::log(from), std::log(to), 0.02);
}

template <std::size_t Size>
std::array<double, Size> Background::grow_to(double a) const {
  using State = std::array<double, Size>;
  const auto slope = [&](const State& s, State& rate, double log_a) {
    const double now = std::exp(log_a);
    const Densities rho = densities(now);
    const double w = cosmology_.w0 + cosmology_.wa * (1 - now);
    const double drag =
        2 - (3 * rho.matter + 2 * rho.curvature + 3 * (1 + w) * rho.dark_energy +
             4 * rho.radiation + 3 * (rho.neutrinos.density + rho.neutrinos.pressure)) /
                (2 * rho.total());
    const double source = 1.5 * rho.matter / rho.total();
    rate = {s[2], s[3], source * s[0] - drag * s[2], source * (s[1] - s[0] * s[0]) - drag * s[3]};
    if constexpr (Size > 4) {
      rate[4] = s[7];
      rate[5] = s[8];
      rate[6] = s[0] * s[3] - s[2] * s[1];
      rate[7] = source * (s[4] - 2 * s[0] * s[0] * s[0]) - drag * s[7];
      rate[8] = source * (s[5] - 2 * s[0] * (s[1] - s[0] * s[0])) - drag * s[8];
    }
  };

  // From Meszaros's growing mode, long before curvature or dark energy count.
  // Equal steps keep the result a smooth function of a.
  constexpr int kSteps = 2000;
  const double early = std::min(1e-8, a / 100);
  const double step = std::log(a / early) / kSteps;
  const double radiation =
      omega_radiation_ + cosmology_.neutrinos(early).density * std::pow(early, 4);
  const double first = early + 2.0 / 3 * radiation / cosmology_.omega_m;
  State s{first, -3.0 / 7 * first * first, early, -6.0 / 7 * first * early};
  if constexpr (Size > 4) {
    const double cube = first * first * first;
    std::ranges::copy(std::array{-cube / 3, 10 * cube / 21, -cube / 7, -cube * early / first,
                                 10 * cube * early / (7 * first)},
                      s.begin() + 4);
  }
  boost::numeric::odeint::runge_kutta4_classic<State> stepper;
  for (int n = 0; n < kSteps; ++n) stepper.do_step(slope, s, std::log(early) + n * step, step);
  return s;
}

Growth Background::growth(double a) const {
  const auto s = grow_to<4>(a);
  return {s[0], s[1], s[2] / s[0], s[3] / s[1]};
}

ThirdOrderGrowth Background::third_order_growth(double a) const {
  const auto s = grow_to<9>(a);
  return {{s[4], s[5], s[6]}, {s[7], s[8], s[0] * s[3] - s[2] * s[1]}};
}

}  // namespace gpusim
