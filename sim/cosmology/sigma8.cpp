#include "sim/cosmology/sigma8.hpp"

#include <cmath>

#include "sim/cosmology/quadrature.hpp"

namespace gpusim {
namespace {

double top_hat(double x) {
  return x < 1e-2 ? 1 - x * x / 10 : 3 * (std::sin(x) - x * std::cos(x)) / (x * x * x);
}

}  // namespace

double sigma8_squared(const std::function<double(double k)>& power, double lowest_k,
                      double highest_k) {
  const auto variance_per_log_k = [&](double log_k) {
    const double k = std::exp(log_k);
    const double window = top_hat(8 * k);
    return k * k * k * power(k) * (window * window) / (2 * (M_PI * M_PI));
  };
  return integrate(variance_per_log_k, std::log(lowest_k), std::log(highest_k), 0.02);
}

}  // namespace gpusim
