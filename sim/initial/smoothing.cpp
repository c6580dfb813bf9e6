#include "sim/initial/smoothing.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "kernels/physics/body.hpp"

namespace gpusim {
namespace {

/// The integral of 2 pi W(s) s from `distance` outwards, for the kernel W of unit mass.
double kernel_beyond(const Smoothing& softening, double distance) {
  if (softening.kernel == SofteningKernel::plummer) {
    const double square = 1 + distance * distance / (softening.length * softening.length);
    return 0.5 / (softening.length * square * std::sqrt(square));
  }
  const double radius = Softening::kSplineRadius * softening.length;
  const double u = distance / radius;
  if (u >= 1) return 0;
  const double rest = (1 - u) * (1 - u);
  if (u >= 0.5) return 1.6 * rest * rest * (1 + 4 * u) / radius;
  return (1.4 - u * u * (8 - u * u * (24 - 19.2 * u))) / radius;
}

/// Points and weights on (0, 1) that crowd towards both ends, to e^-30.
const std::vector<std::pair<double, double>>& crowded_points() {
  static const auto points = [] {
    constexpr double kStep = 0.2;
    std::vector<std::pair<double, double>> made;
    for (int i = -150; i <= 150; ++i) {
      const double x = 1 / (1 + std::exp(-i * kStep));
      made.emplace_back(x, kStep * x / (1 + std::exp(i * kStep)));
    }
    return made;
  }();
  return points;
}

}  // namespace

/// A sum over the shells inside the radius and over those outside, each smoothed exactly.
double Smoothing::smoothed(const std::function<double(double)>& density, double edge,
                           double radius) const {
  const double middle = std::min(radius, edge);
  // So narrow a kernel changes nothing, and would slip between the points.
  if (length < 1e-9 * edge) return radius < edge ? density(radius) : 0;
  double sum = 0;
  for (const auto& [from, to] : {std::pair{0.0, middle}, {middle, edge}}) {
    for (const auto& [x, weight] : crowded_points()) {
      const double shell = from + (to - from) * x;
      const double share =
          kernel_beyond(*this, std::abs(radius - shell)) - kernel_beyond(*this, radius + shell);
      if (share > 0) sum += (to - from) * weight * shell * density(shell) * share;
    }
  }
  return sum / radius;
}

Smoothing smoothing_of(const GravityConfig& gravity, double box_size, int type) {
  if (gravity.method == GravityMethod::none) return {};
  if (gravity.method != GravityMethod::pm) return {gravity.kernel, gravity.softening_of(type)};
  // Variances along an axis, in cells: the deposit and the gather each have order / 12, and the
  // central difference 1/5 on average. The spline has 3/40 of its radius squared.
  const double variance = gravity.assignment_order / 6.0 + 0.2;
  const double cell = box_size / gravity.mesh.value();
  return {SofteningKernel::spline, cell * std::sqrt(variance * 40 / 3) / Softening::kSplineRadius};
}

}  // namespace gpusim
