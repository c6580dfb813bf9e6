#include "sim/initial/galaxy/mass_profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <boost/math/interpolators/cardinal_cubic_b_spline.hpp>

#include "sim/cosmology/quadrature.hpp"

namespace gpusim {
namespace {

constexpr double kInnermostRadius = 1e-7;
constexpr double kLogStep = 0.04;

int steps_over(double ratio) { return static_cast<int>(std::log(ratio) / kLogStep); }

/// A cubic spline in the logarithms of the radius and of some positive values, which begin at
/// `first_radius`. Below that it goes on as a power, and beyond the last as a constant.
RadialFunction tabulated(std::vector<double> values, double first_radius) {
  for (double& value : values) value = std::log(value);
  const double first = std::log(first_radius);
  const double last = first + kLogStep * static_cast<double>(values.size() - 1);
  const boost::math::interpolators::cardinal_cubic_b_spline<double> spline(
      values.data(), values.size(), first, kLogStep);
  return [=](double radius) {
    const double x = std::log(radius);
    return std::exp(x < first ? spline(first) + (x - first) * spline.prime(first)
                              : spline(std::min(x, last)));
  };
}

}  // namespace

/// By the midpoint rule in ln r, with a node on the edge.
RadialFunction mass_profile(const RadialFunction& density, double edge,
                            const Smoothing& softening) {
  const int inside = steps_over(edge / kInnermostRadius);
  const int shells = inside + steps_over(2 + 1000 * softening.length / edge);
  const double first_radius = edge * std::exp(-inside * kLogStep);
  const auto middle_of = [&](int shell) {
    return first_radius * std::exp((shell - 0.5) * kLogStep);
  };
  std::vector<double> mass(shells + 1);
#pragma omp parallel for schedule(dynamic, 16)
  for (int i = 1; i <= shells; ++i)
    mass[i] = std::pow(middle_of(i), 3) * softening.smoothed(density, edge, middle_of(i));
  mass[0] = mass[1] / (mass[2] / mass[1] - 1);  // The shells within are a geometric series.
  std::partial_sum(mass.begin(), mass.end(), mass.begin());
  const double total = mass.back();
  for (double& within : mass) within /= total;
  return tabulated(std::move(mass), first_radius);
}

RadialFunction sphericalised_disc(double height) {
  constexpr double kFirstRadius = 1e-5;
  std::vector<double> density(steps_over(disc_edge(height) / kFirstRadius) + 2);
  for (int i = 0; i < std::ssize(density); ++i) {
    const double r = kFirstRadius * std::exp(i * kLogStep);
    const auto at_latitude = [&](double angle) {
      return std::cos(angle) * std::exp(-r * std::cos(angle)) /
             std::pow(std::cosh(r * std::sin(angle) / height), 2);
    };
    const double highest = std::asin(std::min(1.0, 15 * height / r));
    density[i] = integrate(at_latitude, 0, highest, highest / 32);
  }
  return tabulated(std::move(density), kFirstRadius);
}

}  // namespace gpusim
