#pragma once

#include "kernels/potentials/local_field.hpp"

// A potential as a sum of real spherical harmonics, each times a cubic B-spline in ln r. With
// (x, y, z) the unit vector, a harmonic is Q_lm(z) times the real or the imaginary part of
// (x + i y)^m, and its mean square is 1. Q is a polynomial, so nothing is singular on the axis.

namespace gpusim::potentials {

/// One step of the recurrence Q_lm = alpha z Q_(l-1)m - beta Q_(l-2)m, which starts from
/// Q_mm = alpha. A list has each m from 0 in turn, and for each the l from m.
struct HarmonicTerm {
  int l, m;
  /// Where the splines of the real and the imaginary part start among the coefficients, or -1.
  int splines[2];
  double alpha, beta;
};

struct Harmonics {
  int first_term = 0, terms = 0;
  int nodes = 0;  ///< Of each spline. No mass lies inside the second, or beyond the last but one.
  double first_radius = 0;
  double nodes_per_e_fold = 0;
  double sharpness2 = 1;  ///< The square of r over the length in which the force changes.

  /// Always in double precision, since the force in a core is a small difference of potentials.
  [[nodiscard]] GPUSIM_HD LocalField<double> at(const HarmonicTerm* all_terms,
                                                const double* coefficients, const Triple<double>& x,
                                                double tiny) const {
    const double r2 = squares(x, tiny), per_r = over_root(r2);
    const Triple<double> n{x.x * per_r, x.y * per_r, x.z * per_r};
    const double place = -std::log(per_r * first_radius) * nodes_per_e_fold;
    const double held = place > 1 ? at_most<double>(place, nodes - 2) : 1;
    const double beyond = (place - held) / nodes_per_e_fold;  // In ln r.
    const int node = at_most(static_cast<int>(held), nodes - 3);
    const double t = held - node, s = 1 - t;
    const double weights[4] = {s * s * s / 6, 2.0 / 3 - t * t * (1 - t / 2),
                               2.0 / 3 - s * s * (1 - s / 2), t * t * t / 6};
    const double slopes[4] = {-s * s / 2, t * (1.5 * t - 2), s * (2 - 1.5 * s), t * t / 2};

    double potential = 0, radial = 0;         // The latter is the derivative by ln r.
    Triple<double> gradient{};                // By the members of n, as if they were free.
    double power[2] = {1, 0}, lower[2] = {};  // (x + i y)^m, and m (x + i y)^(m - 1).
    double q = 0, q1 = 0, dq = 0, dq1 = 0;    // Q and dQ/dz, for this l and the last.
    GPUSIM_NO_UNROLL
    for (int i = 0; i < terms; ++i) {
      const HarmonicTerm& term = all_terms[first_term + i];
      if (term.l > term.m) {
        const double next = term.alpha * n.z * q - term.beta * q1;
        const double next_slope = term.alpha * std::fma(n.z, dq, q) - term.beta * dq1;
        q1 = q, q = next, dq1 = dq, dq = next_slope;
      } else {
        q = term.alpha, q1 = dq = dq1 = 0;
        if (term.m > 0) {
          const double real = power[0], imaginary = power[1];
          lower[0] = term.m * real, lower[1] = term.m * imaginary;
          power[0] = real * n.x - imaginary * n.y, power[1] = real * n.y + imaginary * n.x;
        }
      }
      GPUSIM_UNROLL
      for (int part = 0; part < 2; ++part) {
        if (term.splines[part] < 0) continue;
        const double* spline = coefficients + term.splines[part] + node - 1;
        double value = 0, slope = 0;
        GPUSIM_UNROLL
        for (int k = 0; k < 4; ++k) {
          value = std::fma(weights[k], spline[k], value);
          slope = std::fma(slopes[k], spline[k], slope);
        }
        slope *= nodes_per_e_fold;
        if (beyond != 0) {  // Laplace's equation holds there.
          const int exponent = beyond < 0 ? term.l : -1 - term.l;
          value *= std::exp(exponent * beyond);
          slope = exponent * value;
        }
        potential += value * q * power[part];
        radial += slope * q * power[part];
        gradient.x += value * q * lower[part];
        gradient.y += value * q * (part == 0 ? -lower[1] : lower[0]);
        gradient.z += value * dq * power[part];
      }
    }
    const double along = radial - (n.x * gradient.x + n.y * gradient.y + n.z * gradient.z);
    const Triple<double> a{-(gradient.x + along * n.x) * per_r, -(gradient.y + along * n.y) * per_r,
                           -(gradient.z + along * n.z) * per_r};
    const double per_length2 = over(std::fma(first_radius, first_radius, r2));
    return {a, potential, std::sqrt(squares(a, 0.0) * per_length2), sharpness2 * per_length2};
  }
};

}  // namespace gpusim::potentials
