// The disc's two profiles and the softened 1 / r are each a mixture of Gaussians of different
// variances. So is the potential, their convolution, and each of its terms is a function of R times
// one of z. No integrand oscillates, and the trapezoidal rule in the logarithm converges fast.

#include "sim/initial/galaxy/disc_field.hpp"

#include <numbers>

#include "kernels/physics/body.hpp"

namespace gpusim {
namespace {

struct Gaussian {
  double variance, weight;
};
using Mixture = std::vector<Gaussian>;

/// exp(-R) / 2 pi has the transform (1 + k^2)^(-3/2), so half the variance is Gamma(3/2).
Mixture exponential_mixture() {
  constexpr double kStep = 0.4;
  Mixture mixture;
  for (int i = -40; i <= 10; ++i) {
    const double half = std::exp(i * kStep);
    mixture.push_back(
        {2 * half, kStep * half * std::sqrt(half) * std::exp(-half) / std::tgamma(1.5)});
  }
  return mixture;
}

/// For sech^2, the standard deviation over the height has Kolmogorov's distribution.
Mixture sech_squared_mixture(double height) {
  constexpr double kStep = 0.1;
  Mixture mixture;
  for (int i = -14; i <= 14; ++i) {
    const double x = std::exp(i * kStep);
    double density = 0;
    for (int k = 1; k <= 20; ++k)
      density += (k % 2 == 1 ? 8 : -8) * x * k * k * std::exp(-2 * k * k * x * x);
    mixture.push_back({std::pow(x * height, 2), kStep * x * density});
  }
  return mixture;
}

/// 1 / r is 2 pi times the integral of the normal density over its variance s, and Plummer's law
/// has a further exp(-softening^2 / 2 s). The spline is taken for the Gaussian of its variance.
Mixture kernel_mixture(const Smoothing& softening, double height) {
  constexpr double kStep = 0.5;
  const bool is_plummer = softening.kernel == SofteningKernel::plummer;
  const double square = softening.length * softening.length;
  const double blur = is_plummer ? 0 : 0.075 * std::pow(Softening::kSplineRadius, 2) * square;
  const double least = 1e-6 * std::pow(std::min(height, 0.1), 2);
  const double most = 1e8 * (1 + square + height * height);
  Mixture mixture;
  for (int i = 0; least * std::exp(i * kStep) < most; ++i) {
    const double s = least * std::exp(i * kStep);
    mixture.push_back({s + blur, 2 * std::numbers::pi * kStep * s *
                                     (is_plummer ? std::exp(-square / (2 * s)) : 1)});
  }
  return mixture;
}

struct Blurred {
  double value = 0, fall = 0;  ///< The fall is minus the slope.
};

/// A profile in one or two dimensions at `x`, convolved with a Gaussian.
Blurred blurred(const Mixture& profile, int dimensions, double variance, double x) {
  Blurred sum;
  for (const Gaussian& term : profile) {
    const double both = term.variance + variance;
    const double area = 2 * std::numbers::pi * both;
    const double value =
        term.weight * std::exp(-x * x / (2 * both)) / (dimensions == 2 ? area : std::sqrt(area));
    sum = {sum.value + value, sum.fall + value * x / both};
  }
  return sum;
}

}  // namespace

void DiscField::add_own_gravity(const Smoothing& softening) {
  const Mixture radial = exponential_mixture(), vertical = sech_squared_mixture(height);
  for (const auto& [variance, weight] : kernel_mixture(softening, height)) {
    std::array<Blurred, kLayers> layers;
    for (int j = 0; j < kLayers; ++j) layers[j] = blurred(vertical, 1, variance, z_of(j));
    for (int i = 0; i < kRings; ++i) {
      const Blurred ring = blurred(radial, 2, variance, radius_of(i));
      for (int j = 0; j < kLayers; ++j) {
        rings[i][j].inward += weight * ring.fall * layers[j].value;
        rings[i][j].downward += weight * ring.value * layers[j].fall;
      }
    }
  }
}

}  // namespace gpusim
