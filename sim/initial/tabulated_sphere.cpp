#include "sim/initial/tabulated_sphere.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gpusim {

TabulatedSphere::TabulatedSphere(std::vector<Shell> shells, double core)
    : shells_(std::move(shells)), most_(shells_.size()), core_(core / shells_.back().mass) {
  const double total = shells_.back().mass;
  double most = 0;
  for (std::size_t i = shells_.size(); i-- > 0;) {
    Shell& shell = shells_[i];
    shell.mass /= total;
    shell.height /= total;
    shell.distribution *= std::pow(shell.height + core_, 2.5);
    most_[i] = most = std::max(most, shell.distribution);
  }
}

std::pair<std::size_t, double> TabulatedSphere::look_up(double Shell::*given, double value,
                                                        double Shell::*wanted) const {
  const auto above =
      std::ranges::upper_bound(shells_.begin() + 1, shells_.end() - 1, value, {}, given);
  const Shell &low = above[-1], &high = above[0];
  const double width = high.*given - low.*given;
  const double share = width > 0 ? std::clamp((value - low.*given) / width, 0.0, 1.0) : 0;
  return {above - shells_.begin() - 1, std::lerp(low.*wanted, high.*wanted, share)};
}

double TabulatedSphere::radius_holding(double mass) const {
  return look_up(&Shell::mass, mass, &Shell::radius).second;
}

double TabulatedSphere::density(double radius) const {
  return look_up(&Shell::radius, radius, &Shell::density).second;
}

/// Draws the kinetic energy w as if f were (height + core + w)^(-5/2): then s = w / (height + core
/// + w) has the distribution s^(3/2). The table accepts or rejects it.
double TabulatedSphere::draw_speed(double radius, RowRandom& random) const {
  const auto [shell, height] = look_up(&Shell::radius, radius, &Shell::height);
  const auto ratio_at = [&](double energy) {
    return look_up(&Shell::height, energy, &Shell::distribution).second;
  };
  const double escape = shells_.back().height;
  const double most = std::max(ratio_at(height), most_[shell + 1]);
  if (!(most > 0)) return 0;  // At the very edge.
  for (;;) {
    // The largest of three uniform numbers is distributed as the cube root of one.
    const double root = std::max({random.uniform(), random.uniform(), random.uniform()});
    const double s = (escape - height) / (escape + core_) * root * root;
    const double w = (height + core_) * s / (1 - s);
    if (random.uniform() * most < ratio_at(height + w)) return std::sqrt(2 * w);
  }
}

}  // namespace gpusim
