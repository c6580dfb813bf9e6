#pragma once

#include <algorithm>
#include <cmath>

#include "layouts/particle.hpp"

// The corrected mesh force, in units of cells: phi(k) = -F(k) A(kx) A(ky) A(kz) rho(k) / (L(kx) +
// L(ky) + L(kz)). docs/method.md gives the reasons.

namespace gpusim {

/// The window of the mass assignment along one axis, at k + 2 pi alias.
inline double assignment_window(double k, int order, int alias = 0) {
  return k == 0 && alias == 0 ? 1 : std::pow(std::sin(k / 2) / (k / 2 + M_PI * alias), order);
}

/// The sum of its square over all aliases.
inline double aliased_window(double k, int order) {
  double sum = 0;
  for (int alias = -16; alias <= 16; ++alias)
    sum += std::pow(assignment_window(k, order, alias), 2);
  return sum;
}

struct AxisGreen {
  float sharpening;  ///< A, which undoes the window of the deposit and of the gather.
  float laplacian;   ///< L.
};

/// The gather's differences are a gradient of sin k, so L = k sin k makes the force along k exact.
/// That vanishes at the Nyquist frequency, which the series of k / sin k, cut short, does not.
inline AxisGreen axis_green(double k, int order) {
  double term = 1;
  double series = 1;
  for (int n = 1; n <= 3; ++n) series += term *= (1 - std::cos(k)) * n / (2 * n + 1);
  return {static_cast<float>(1 / aliased_window(k, order)), static_cast<float>(k * k / series)};
}

/// The filter F = exp(-(k / cut)^8) / (1 + (k / knee)^2) of a mesh that is finer than the lattice.
/// Each member is 1 over a wave number squared, in fundamentals; zeros are no filter.
struct LatticeFilter {
  float per_cut_area = 0;
  float per_knee_area = 0;

  bool operator==(const LatticeFilter&) const = default;

  /// 1 / F, at a squared wave vector in fundamentals.
  [[nodiscard]] GPUSIM_HD float damping(int squared) const {
    const float area = static_cast<float>(squared) * per_cut_area;
    const float u = area * area * area * area;
    const float cut = fmaf(u, fmaf(u, fmaf(u, 1.0F / 6, 0.5F), 1), 1);  // About exp(u).
    return cut * fmaf(static_cast<float>(squared), per_knee_area, 1);
  }
};

/// The cut keeps the lattice's own harmonics from being sharpened, and opens as `sigma`, the rms
/// density contrast on the lattice, passes 1. The knee stands for the motions in modes that the
/// lattice lacks, which slow the growth of longer ones until halos form.
inline LatticeFilter lattice_filter(double nyquist, double sigma) {
  const double area = nyquist * nyquist;
  const double slowing = 0.9 * sigma * sigma / (1 + std::pow(sigma, 8));
  return {static_cast<float>(1 / (1.15 * 1.15 * area * std::max(1.0, sigma))),
          static_cast<float>(slowing / area)};
}

struct CorrectedGreen {
  const AxisGreen* axes;  ///< By the wave number along an axis.
  LatticeFilter filter;
  float scale;

  GPUSIM_HD float operator()(const Int3& n) const {
    const int squared = n.x * n.x + n.y * n.y + n.z * n.z;
    const AxisGreen x = axes[n.x], y = axes[n.y], z = axes[n.z];
    return squared == 0 ? 0
                        : -scale * x.sharpening * y.sharpening * z.sharpening /
                              (filter.damping(squared) * (x.laplacian + y.laplacian + z.laplacian));
  }
};

}  // namespace gpusim
