#pragma once

#include <cmath>
#include <cstdint>

#include "layouts/host_device.hpp"

// Poisson's equation with the seven-point Laplacian, in units of cells. After a Fourier transform
// of each plane of constant x, the column of one mode (ky, kz) obeys
//
//   phi[i - 1] - (2 + lambda) phi[i] + phi[i + 1] = rho[i],   lambda = eigenvalue(ky) +
//   eigenvalue(kz).
//
// With r + 1/r = 2 + lambda, two recurrences solve it exactly:
//
//   rise[i] = rho[i] + r rise[i - 1],   phi[i] = r (phi[i + 1] - rise[i]).
//
// That is one pass over the mesh where an FFT along x, Green's function and an inverse take three.

namespace gpusim {

/// A cell's mass over the mean. Taking the mean off first saves the transform's digits for the
/// rest.
GPUSIM_HD float mass_excess(std::uint32_t low_word, float mean) {
  return static_cast<float>(low_word) - mean;
}

GPUSIM_HD float with_carries(float excess, std::uint64_t high_word) {
  return fmaf(static_cast<float>(high_word), 0x1p32F, excess);
}

/// Undoes the gain of a plane's transform and its inverse.
GPUSIM_HD float plane_normalisation(int side) { return 1 / static_cast<float>(side * side); }

/// Minus the second difference of a wave, in units of the wave itself.
inline float laplacian_eigenvalue(int wave_number, int side) {
  const double half_chord = std::sin(M_PI * wave_number / side);
  return static_cast<float>(4 * half_chord * half_chord);
}

/// r, for lambda > 0.
GPUSIM_HD float column_decay(float lambda) {
  const float half = 0.5F * lambda;
  const float root = sqrtf(fmaf(half, half, lambda));
  return 1 - (half + root) / (1 + half + root);
}

GPUSIM_HD double integer_power(double base, int exponent) {
  double power = 1;
  for (; exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) power *= base;
  }
  return power;
}

/// Turns a decaying sum over one period into the sum over all periodic images.
GPUSIM_HD float periodic_gain(float decay, int side) {
  return 1 / static_cast<float>(1 - integer_power(decay, side));
}

/// One term more of a sum whose older terms fade. It is also the recurrence for `rise`.
GPUSIM_HD float decaying_sum(float decay, float sum, float term) { return fmaf(decay, sum, term); }

/// phi[i], from rise[i - 1] and fall[i] = rho[i] + r rho[i + 1] + r^2 rho[i + 2] + ...
GPUSIM_HD float potential_from_sums(float decay, float rise_before, float fall) {
  return -decay / ((1 - decay) * (1 + decay)) * fmaf(decay, rise_before, fall);
}

GPUSIM_HD float potential_before(float decay, float potential_after, float rise) {
  return decay * (potential_after - rise);
}

/// phi[i] of the column with lambda = 0, whose mean density exerts no force.
GPUSIM_HD float mean_column_potential(const float* rho, int side, int i) {
  const double offset = (static_cast<double>(side) * side - 1) / 6;
  double sum = 0;
  for (int j = 0; j < side; ++j) {
    const int distance = i > j ? i - j : j - i;
    sum += (distance * (side - distance) - offset) * rho[j];
  }
  return static_cast<float>(sum / (2 * side));
}

}  // namespace gpusim
